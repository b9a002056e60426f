#pragma once

#include <filesystem>

#include <cstdint>
#include <vector>

#include "engine/runtime/decoder_weights.h"

namespace headcheck {

/// One rank's share of a DFlash drafter. Its embedding and head are empty where it uses the target's.
struct DrafterWeights {
    DecoderWeights decoder;
    kernels::Weight tapProjection;
    kernels::OwnedTensor contextNorm;
    kernels::Weight contextKeysAndValues;  ///< Of all layers, so that one product serves them.
};

struct DrafterModel {
    DecoderPlan plan;
    std::vector<DrafterWeights> weights;
    std::vector<std::int32_t> tokenOfColumn;  ///< Empty unless the vocabulary is reduced.
};

DrafterWeights loadDrafter(const DecoderPlan& plan, int rank, WeightLoader& loader);

/// Throws RunFailure unless `drafter` is a DFlash drafter that fits `target`.
void checkDrafterFits(const ModelSpec& drafter, const ModelSpec& target, const std::filesystem::path& folder);

/// The number of drafts that it was trained to give.
int trainedDraftTokens(const DrafterSpec& drafter);

}  // namespace headcheck
