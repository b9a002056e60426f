#pragma once

#include <optional>
#include <span>
#include <string>

#include "app/setup/text/traced.h"

namespace headcheck::pasted {

/// Whether the text matches a pattern of `case` or `[[`. Nothing if either is not known.
std::optional<bool> matchesPattern(const std::string& pattern, const std::string& text);

enum class OpenVariables { AreUnknown, AreEmpty };

/// Whether a command succeeds, for `[`, `[[`, `test`, `true`, `false`, and steps such as `cd` and `pip install`.
/// Nothing if that cannot be told without running it.
std::optional<bool> successOf(std::span<const Word> words, OpenVariables open);

}  // namespace headcheck::pasted
