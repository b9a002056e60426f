#pragma once

#include <string_view>

#include "engine/runtime/decoder_plan.h"
#include "kernels/attention.h"
#include "kernels/operations.h"

namespace headcheck {

/// Names the work that follows.
struct WorkLabel {
    std::string_view kind;  ///< A layer's, or the decoder's role outside the layers.
    int layer = -1;
    std::string_view operation;
    int standsFor = 1;  ///< How often the whole model does this work, where a slice does it once.
};

struct AttentionCall {
    kernels::AttentionBackend backend = kernels::AttentionBackend::Reference;
    kernels::AttentionProblem problem;
    kernels::AttentionTensors tensors;
};

/// Follows rank 0 while work is queued. One that reads the device cannot be used in a captured graph.
class PassObserver {
public:
    virtual ~PassObserver() = default;

    virtual void begin() {}
    virtual void before(const WorkLabel& /*label*/) {}
    virtual void afterCaching(const PlannedLayer& /*layer*/, const kernels::RotateAndCache& /*step*/) {}
    virtual void afterAttention(const PlannedLayer& /*layer*/, const AttentionCall& /*call*/) {}
    virtual void afterLayer(const PlannedLayer& /*layer*/, const kernels::Tensor& /*stream*/) {}
    virtual void end() {}
};

}  // namespace headcheck
