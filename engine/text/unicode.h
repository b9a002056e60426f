#pragma once

#include <string>
#include <string_view>

namespace headcheck {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

/// Removes all but an unfinished last character from `bytes` and returns it, with U+FFFD for each broken sequence.
std::string takeWholeCharacters(std::string& bytes);
std::string asValidUtf8(std::string bytes);

// The rest take valid UTF-8.

std::string_view firstCharacter(std::string_view text);
std::string_view withoutLeadingSpace(std::string_view text);
std::string_view withoutTrailingSpace(std::string_view text);

std::string normalForm(std::string_view text, bool composed, bool compatible);

/// Byte-level BPE spells each byte as one printable character.
std::string spellBytes(std::string_view bytes);
/// The reverse. Text that holds another character stands for itself.
std::string unspellBytes(std::string_view text);

}  // namespace headcheck
