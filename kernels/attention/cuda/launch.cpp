#include "kernels/attention/cuda/launch.h"

#include <array>
#include <memory>
#include <string>

#include "kernels/attention/gpu.h"
#include "kernels/errors.h"

namespace headcheck::kernels::attention {

void checkCuda(cudaError_t status, const char* action) {
    if (status == cudaSuccess) {
        return;
    }
    const std::string message = std::string("attention could not ") + action + ": " + cudaGetErrorString(status);
    cudaGetLastError();
    if (status == cudaErrorMemoryAllocation) {
        throw OutOfMemory(message);
    }
    // CUDA numbers the faults that end a context from 700 to 719.
    if (status >= cudaErrorIllegalAddress && status <= cudaErrorLaunchFailure &&
        status != cudaErrorLaunchOutOfResources) {
        throw DeviceLost(message);
    }
    throw DeviceError(message);
}

void launchOverlapped(const void* kernel, const Grid& grid, std::initializer_list<const void*> arguments,
                      const AttentionDevice& device) {
    if (grid.sharedBytes > 0) {
        checkCuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, grid.sharedBytes),
                  "reserve shared memory");
    }
    // A kernel that the driver compiled from older PTX has no instruction that waits for the one ahead.
    cudaFuncAttributes compiled{};
    checkCuda(cudaFuncGetAttributes(&compiled, kernel), "load a kernel");

    std::array<cudaLaunchAttribute, 2> attributes{};
    cudaLaunchConfig_t config{.gridDim = dim3(grid.blocks),
                              .blockDim = dim3(grid.threads),
                              .dynamicSmemBytes = static_cast<std::size_t>(grid.sharedBytes),
                              .stream = static_cast<cudaStream_t>(device.stream),
                              .attrs = attributes.data(),
                              .numAttrs = 0};
    if (device.capability >= 90 && compiled.ptxVersion >= 90) {
        cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
        overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        overlap.val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
        cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
        cluster.id = cudaLaunchAttributeClusterDimension;
        cluster.val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
    }
    checkCuda(cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments.begin())), "launch a kernel");
}

void copyFromGpu(void* host, const void* source, std::size_t bytes, const AttentionDevice& device) {
    auto* const stream = static_cast<cudaStream_t>(device.stream);
    checkCuda(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, stream), "read its output");
    checkCuda(cudaStreamSynchronize(stream), "finish");
}

void referenceFromGpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target,
                      const AttentionDevice& device) {
    const std::size_t bytes =
        static_cast<std::size_t>(target.count) * problem.queryHeads * problem.headSize * bytesOf(target.type);
    ReferenceTarget onGpu = target;
    checkCuda(cudaMalloc(&onGpu.data, bytes), "allocate the reference's output");
    const std::unique_ptr<void, decltype(&cudaFree)> owner(onGpu.data, cudaFree);
    referenceOnGpu(problem, tensors, onGpu, device);
    copyFromGpu(target.data, onGpu.data, bytes, device);
}

}  // namespace headcheck::kernels::attention
