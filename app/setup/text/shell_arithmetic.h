#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "app/setup/text/shell_words.h"

namespace headcheck::pasted {

/// What stands inside `$((...))`: numbers, variables, brackets, + - * / % and comparisons. Nothing for anything else,
/// for a variable with no value, and where the result overflows.
std::optional<std::int64_t> valueOfArithmetic(std::string_view expression, const Scope& scope);

}  // namespace headcheck::pasted
