#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/protocol/events.h"
#include "engine/protocol/request.h"
#include "kernels/device.h"

namespace headcheck {

/// This machine's devices, for the handshake.
Hello describeMachine();

/// Opens devices when they are first asked for, and keeps them.
class DevicePool {
public:
    /// The request's device, held to its `asGpu`. Throws RunFailure if there is no such device.
    kernels::Device& first(const RunRequest& request);

    /// One for each rank that runs, as Ranks takes them.
    std::vector<kernels::Device*> place(const RunRequest& request, bool syntheticWeights);

private:
    kernels::Device& open(int gpu, const PretendedGpu& asGpu);

    std::map<int, std::unique_ptr<kernels::Device>> devices_;  ///< By GPU number; -1 is the CPU.
};

}  // namespace headcheck
