#pragma once

#include <cstddef>
#include <optional>

#include "engine/runtime/batch_shape.h"
#include "engine/runtime/decoder_plan.h"
#include "engine/runtime/ranks.h"
#include "engine/server/chosen_models.h"

namespace headcheck {

/// A way to run the chosen models, and what one rank takes for it.
struct MemoryFit {
    DecoderPlan target;
    std::optional<DecoderPlan> drafter;
    BatchShape shape;
    kernels::WeightFormat format = kernels::WeightFormat::Bf16;
    std::size_t targetBytes = 0;
    std::size_t drafterBytes = 0;
    std::size_t cacheBytes = 0;
    std::size_t workBytes = 0;
    bool weightOnly = false;           ///< Some packed matrix of the target meets its input in bf16.
    std::vector<std::string> remarks;  ///< On the checkpoints.

    std::size_t totalBytes() const { return targetBytes + drafterBytes + cacheBytes + workBytes; }
};

struct OpenedWeights {
    std::unique_ptr<WeightSource> target;
    std::unique_ptr<WeightSource> drafter;
};

/// Allocates nothing. Tries smaller prefill chunks, down to `smallestChunk`, and then a slice if `slicing` allows one.
/// Throws RunFailure, with the numbers, if nothing fits, and InputError for a checkpoint that disagrees with its
/// config.
MemoryFit fitModels(const ChosenModels& models, const OpenedWeights& weights, const Ranks& ranks,
                    const BatchShape& shape, int smallestChunk, Slicing slicing);

}  // namespace headcheck
