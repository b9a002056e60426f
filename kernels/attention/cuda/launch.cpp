#include "kernels/attention/cuda/launch.h"

#include <array>
#include <memory>

#include "kernels/attention/gpu.h"

namespace headcheck::kernels::attention {

void launchOverlapped(const void* kernel, const Grid& grid, std::initializer_list<const void*> arguments,
                      const AttentionDevice& device) {
    if (grid.sharedBytes > 0) {
        cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, grid.sharedBytes),
                    "reserve attention's shared memory");
    }
    // A kernel that the driver compiled from older PTX has no instruction that waits for the one ahead.
    cudaFuncAttributes compiled{};
    cuda::check(cudaFuncGetAttributes(&compiled, kernel), "load an attention kernel");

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
    cuda::check(cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments.begin())), "launch attention");
}

void copyFromGpu(void* host, const void* source, std::size_t bytes, const AttentionDevice& device) {
    auto* const stream = static_cast<cudaStream_t>(device.stream);
    cuda::check(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, stream), "read attention's output");
    cuda::check(cudaStreamSynchronize(stream), "wait for attention");
}

void referenceFromGpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target,
                      const AttentionDevice& device) {
    const std::size_t bytes =
        static_cast<std::size_t>(target.count) * problem.queryHeads * problem.headSize * bytesOf(target.type);
    ReferenceTarget onGpu = target;
    cuda::check(cudaMalloc(&onGpu.data, bytes), "allocate the reference's output");
    const std::unique_ptr<void, decltype(&cudaFree)> owner(onGpu.data, cudaFree);
    referenceOnGpu(problem, tensors, onGpu, device);
    copyFromGpu(target.data, onGpu.data, bytes, device);
}

}  // namespace headcheck::kernels::attention
