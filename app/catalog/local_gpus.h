#pragma once

#include <vector>

#include "app/catalog/gpu_table.h"

namespace headcheck {

/// The GPUs that NVML lists and CUDA_VISIBLE_DEVICES leaves; none without a driver. What NVML does not tell comes from
/// `table`.
std::vector<Gpu> findLocalGpus(const GpuTable& table, const char* library = "libnvidia-ml.so.1");

}  // namespace headcheck
