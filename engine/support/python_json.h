#pragma once

#include <string_view>

#include "engine/support/json.h"

namespace headcheck {

/// As parseJson, and takes the NaN and Infinity that Python writes, as Mamba's configs have them. They become null.
Json parsePythonJson(std::string_view text, std::string_view source);

}  // namespace headcheck
