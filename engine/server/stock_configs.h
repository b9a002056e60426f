#pragma once

#include "engine/model/model_spec.h"
#include "engine/support/json.h"

namespace headcheck {

/// The shapes of the benchmarks, as config.json files.
Json gemma31bConfig(WeightEncoding encoding = WeightEncoding::Plain);
Json gemma26bConfig();

/// A DFlash drafter for any target, in the proportions of z-lab's for Gemma-4 31B.
Json stockDrafterConfig(const ModelSpec& target);

}  // namespace headcheck
