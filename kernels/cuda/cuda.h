#pragma once

// What devices/ needs of the CUDA implementation, free of CUDA's headers.

#include <memory>
#include <span>

#include "kernels/collectives.h"
#include "kernels/device.h"

namespace headcheck::kernels::cuda {

GpuSurvey surveyGpus();
std::unique_ptr<Device> openDevice(int index);
std::unique_ptr<Collectives> openCollectives(std::span<Device* const> ranks);

}  // namespace headcheck::kernels::cuda
