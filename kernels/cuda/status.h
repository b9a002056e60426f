#pragma once

#include <cuda_runtime.h>

namespace headcheck::kernels::cuda {

/// Throws OutOfMemory, DeviceLost or DeviceError, naming the `action` that failed.
void check(cudaError_t status, const char* action);

}  // namespace headcheck::kernels::cuda
