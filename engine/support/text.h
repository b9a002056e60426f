#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck {

/// ASCII only.
std::string lowerCase(std::string_view text);
std::string upperCase(std::string_view text);

std::string_view trimmed(std::string_view text);
bool containsText(std::string_view text, std::string_view part);
std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);

/// Empty pieces are kept. The pieces point into `text`.
std::vector<std::string_view> splitAt(std::string_view text, char separator);

/// The whole text as a number, or nothing.
std::optional<std::int64_t> parseInteger(std::string_view text);
std::optional<double> parseNumber(std::string_view text);

/// 1234567 as "1,234,567".
std::string withThousands(std::int64_t number);

/// For a terminal: control characters other than newline and tab become U+FFFD.
std::string printable(std::string_view text);

}  // namespace headcheck
