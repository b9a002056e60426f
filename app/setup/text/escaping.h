#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headcheck::pasted {

/// What a chat, a web page or a JSON string has done to a whole paste.
enum class Escaping : std::uint8_t {
    None,
    Backslashes,  ///< Continued lines end in two.
    Markdown,     ///< \-\-max\_model\_len
    Html,         ///< &quot;
};

/// Only a sign that runs through the whole text counts: \" in one value alone is what the operator ran.
Escaping escapingOf(std::string_view text);

struct Escape {
    std::size_t begin = 0;
    std::size_t end = 0;
    char character = 0;
};

std::optional<Escape> nextEscape(std::string_view text, std::size_t from, Escaping escaping);
/// `text` as it must be written into such a paste.
std::string escapedLike(const std::string& text, Escaping escaping);

/// The lines of a paste that is one JSON string, with \n for its line ends; nothing for any other.
std::optional<std::string> linesOfJsonString(std::string_view text);

}  // namespace headcheck::pasted
