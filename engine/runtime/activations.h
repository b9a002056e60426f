#pragma once

#include "engine/runtime/arena.h"
#include "engine/runtime/batch_shape.h"
#include "engine/runtime/decoder_plan.h"

namespace headcheck {

/// One rank's working tensors, which the target and its drafter use in turn. Each has the most rows that a pass has.
struct Activations {
    /// `drafter` may be null.
    Activations(const DecoderPlan& target, const DecoderPlan* drafter, const BatchShape& shape, int localRanks,
                Arena& arena);

    kernels::Tensor tokens;
    kernels::Tensor positions;
    kernels::Tensor blockEnds;
    kernels::Tensor ends;  ///< For each sequence of the pass, its length with the pass's rows.

    kernels::Tensor residual;
    kernels::Tensor normed;
    kernels::Tensor wide;  ///< Holds q, k and v, and later the MLP's hidden values.
    kernels::Tensor attended;
    kernels::Tensor branch;
    kernels::Tensor routerInput;
    kernels::Tensor expertInput;
    kernels::Tensor expertOutput;
    kernels::Tensor perLayerInputs;
    kernels::Tensor taps;
    kernels::Tensor logitShare;  ///< Only where ranks gather their logits.
    kernels::Tensor logits;
    kernels::Tensor attentionWorkspace;
};

}  // namespace headcheck
