#pragma once

#include "engine/model/model_spec.h"
#include "engine/support/json.h"

namespace headcheck {

/// The formats of the most used checkpoints.
enum class StockFormat {
    Bf16,
    Fp8,   ///< A scale for each row, and activations rounded by token.
    Int4,  ///< Groups of 128.
    Awq,   ///< int4 in groups of 32, with zero points.
};

/// The shapes of the benchmarks, as config.json files.
Json gemma31bConfig(StockFormat format = StockFormat::Bf16);
Json gemma26bConfig();

/// A DFlash drafter for any target, in the proportions of z-lab's for Gemma-4 31B.
Json stockDflashConfig(const ModelSpec& target);
/// An assistant for a Gemma-4 target, in the sizes of Google's.
Json stockAssistantConfig(const ModelSpec& target);

}  // namespace headcheck
