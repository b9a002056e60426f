#include "kernels/cuda/status.h"

#include <string>

#include "kernels/errors.h"

namespace headcheck::kernels::cuda {

void check(cudaError_t status, const char* action) {
    if (status == cudaSuccess) {
        return;
    }
    const std::string message = std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status);
    cudaGetLastError();
    if (status == cudaErrorMemoryAllocation) {
        throw OutOfMemory(message);
    }
    // An error that outlasts its reading has ruined the context.
    if (cudaFree(nullptr) == status) {
        throw DeviceLost(message);
    }
    throw DeviceError(message);
}

}  // namespace headcheck::kernels::cuda
