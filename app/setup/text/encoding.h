#pragma once

#include <string>
#include <string_view>

namespace headcheck::pasted {

enum class Encoding { Utf8, Utf16Little, Utf16Big };

Encoding encodingOf(std::string_view bytes);

/// A byte order mark and line ends are kept, so that fromUtf8 gives the same bytes back.
std::string toUtf8(std::string_view bytes, Encoding encoding);
std::string fromUtf8(std::string_view text, Encoding encoding);

}  // namespace headcheck::pasted
