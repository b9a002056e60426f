#pragma once

#include <string>

#include "engine/support/json.h"

namespace headcheck {

/// A model's config.json that came with the set-up.
struct GivenConfig {
    Json json;
    std::string source;  ///< For messages: the file and its line.
};

}  // namespace headcheck
