#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/protocol/events.h"
#include "engine/runtime/pass_observer.h"
#include "kernels/device.h"

namespace headcheck {

/// Times the parts of a pass on the device, also inside a captured graph.
class LapTimer : public PassObserver {
public:
    /// Each timer costs a few microseconds, so a slice, whose times are multiplied, has one only for each layer.
    enum class Detail { Layers, Operations };

    LapTimer(kernels::Device& device, Detail detail) : device_(&device), detail_(detail) {}

    void begin() override { used_ = 0; }
    void before(const WorkLabel& label) override;
    void end() override;

    /// The latest pass, with each part counted as often as the whole model has it.
    double wholeModelMs() const;

    /// Of the latest pass, summed for each layer and operation.
    std::vector<OperationTime> operations() const;

private:
    struct Lap {
        WorkLabel label;
        std::unique_ptr<kernels::Stopwatch> stopwatch;
    };

    kernels::Device* device_;
    Detail detail_;
    std::vector<Lap> laps_;
    std::size_t used_ = 0;
};

}  // namespace headcheck
