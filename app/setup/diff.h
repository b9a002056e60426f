#pragma once

#include <string>
#include <string_view>

namespace headcheck {

/// Lines that start with "- ", "+ " or, for `context` unchanged lines around them, two spaces. A line "..." stands
/// between distant changes. Empty if the texts are the same.
std::string lineDiff(std::string_view before, std::string_view after, int context = 1);

}  // namespace headcheck
