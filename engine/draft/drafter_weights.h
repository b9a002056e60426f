#pragma once

#include <filesystem>

#include <cstdint>
#include <vector>

#include "engine/runtime/decoder_weights.h"

namespace headcheck {

/// One rank's share of a drafter. A DFlash drafter's embedding and head are empty where it uses the target's.
struct DrafterWeights {
    DecoderWeights decoder;
    kernels::Weight tapProjection;  ///< From Activations::taps to the drafter's width.

    // DFlash.
    kernels::OwnedTensor contextNorm;
    kernels::Weight contextKeysAndValues;     ///< Of all layers, so that one product serves them.
    std::vector<std::int32_t> tokenOfColumn;  ///< Empty if each column is its token.

    // An assistant.
    kernels::Weight stateProjection;  ///< Back to the target's width.
    kernels::Weight centroids;
    kernels::OwnedTensor tokensByCluster;
};

struct DrafterModel {
    DecoderPlan plan;
    std::vector<DrafterWeights> weights;
};

DrafterWeights loadDrafter(const DecoderPlan& plan, int rank, WeightLoader& loader);

/// Throws RunFailure unless `drafter` is a drafter that the engine runs, and fits `target`.
void checkDrafterFits(const ModelSpec& drafter, const ModelSpec& target, const std::filesystem::path& folder);

/// The number of drafts that it was trained to give; for an assistant, what vLLM's recipe advises for most sizes.
int trainedDraftTokens(const DrafterSpec& drafter);

}  // namespace headcheck
