#pragma once

#include <string>

namespace headcheck::fuzz {

/// Changes one value, word or line of a text. Changing single bytes mostly breaks the syntax, and reaches little else.
std::string withOnePartChanged(std::string text, unsigned seed);

}  // namespace headcheck::fuzz
