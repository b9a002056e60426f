#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck::pasted {

/// A whole number that bash reads as decimal: 010 is octal to it.
std::optional<std::int64_t> decimalOf(std::string_view text);

using NumberOfVariable = std::function<std::optional<std::int64_t>(const std::string& name)>;

/// What stands in `$((...))`, if it has only whole numbers, variables, + - * / %, comparisons and brackets.
std::optional<std::int64_t> valueOfArithmetic(std::string_view expression, const NumberOfVariable& numberOf);

/// The variables that an expression such as `count += 2` or `i++` changes.
std::vector<std::string> changedByArithmetic(std::string_view expression);

}  // namespace headcheck::pasted
