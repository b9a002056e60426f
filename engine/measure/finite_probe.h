#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/runtime/pass_observer.h"
#include "engine/runtime/run_failure.h"
#include "kernels/device.h"

namespace headcheck {

/// Throws RunFailure at the first layer whose output is not finite. It reads every layer's output, so it is slow.
class FiniteProbe : public PassObserver {
public:
    explicit FiniteProbe(kernels::Device& device) : device_(&device) {}

    void afterLayer(const PlannedLayer& layer, const kernels::Tensor& stream) override {
        if (!std::ranges::all_of(device_->readFloats(stream), [](float value) { return std::isfinite(value); })) {
            throw RunFailure(ErrorKind::NotFinite,
                             fmt::format("NaN or infinity first appears in layer {} ({}).", layer.index, layer.kind),
                             "The weights of that layer may be damaged; check the files against their source.");
        }
    }

private:
    kernels::Device* device_;
};

}  // namespace headcheck
