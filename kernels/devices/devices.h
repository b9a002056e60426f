#pragma once

#include <memory>
#include <span>

#include "kernels/collectives.h"
#include "kernels/device.h"

namespace headcheck::kernels {

/// Never throws, and takes no GPU memory.
GpuSurvey surveyGpus();
/// Throws DeviceUnavailable.
std::unique_ptr<Device> openDevice(DeviceKind kind, int index = 0);
/// One device for each rank: the same one for all, or a GPU each, which takes NCCL (as does a single rank on a GPU).
std::unique_ptr<Collectives> openCollectives(std::span<Device* const> ranks);

}  // namespace headcheck::kernels
