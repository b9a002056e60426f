#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/protocol/events.h"
#include "engine/runtime/pass_observer.h"
#include "kernels/device.h"

namespace headcheck {

/// Measures the last layer of each kind against `reference`, on the tensors of the pass that it follows.
class AttentionProbe : public PassObserver {
public:
    AttentionProbe(kernels::Device& device, Phase phase, bool allBackends)
        : device_(&device), phase_(phase), allBackends_(allBackends) {}

    /// Throws RunFailure if the run's own backend gives NaN or infinity.
    void afterAttention(const PlannedLayer& layer, const AttentionCall& call) override;

    const std::vector<BackendResult>& results() const { return results_; }

private:
    kernels::Device* device_;
    Phase phase_;
    bool allBackends_;
    std::map<std::string, std::vector<AttentionCall>> calls_;
    std::vector<BackendResult> results_;
};

/// For each kind, the worst phase of the chosen backend.
std::vector<KindError> worstErrors(const std::vector<BackendResult>& results);

}  // namespace headcheck
