#include "kernels/cuda/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kernels/cuda/matrix_library.h"

namespace headcheck::kernels::cuda {

Context::Context(Device& device) : device_(device), scratch_(static_cast<size_t>(Slot::Count)) {
    check(cudaSetDevice(device.hardware().index), "open the GPU");
    counters_ = device.allocate(kCounters * sizeof(int));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
    check(cudaMemsetAsync(counters_.data(), 0, counters_.bytes(), stream_), "clear memory");
}

Context::~Context() {
    cudaStreamDestroy(stream_);
}

cudaStream_t Context::stream() const {
    check(cudaSetDevice(device_.hardware().index), "choose the GPU");
    return stream_;
}

void Context::launch(const void* kernel, const LaunchShape& shape, void** arguments) const {
    if (shape.grid.x == 0 || shape.grid.y == 0) {
        return;
    }
    if (shape.sharedBytes > facts().sharedMemoryBytes) {
        throw DeviceError(fmt::format("a kernel needs {} bytes of shared memory, and the GPU has {}", shape.sharedBytes,
                                      facts().sharedMemoryBytes));
    }
    std::array<cudaLaunchAttribute, 2> attributes{};
    cudaLaunchConfig_t config{shape.grid, shape.block, shape.sharedBytes, stream(), attributes.data(), 0};
    cudaFuncAttributes known{};
    check(cudaFuncGetAttributes(&known, kernel), "load a kernel");
    if (static_cast<int>(shape.sharedBytes) > known.maxDynamicSharedSizeBytes) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(shape.sharedBytes)),
              "give a kernel its shared memory");
    }
    // Kernels share a multiprocessor only if they divide its memory between L1 and shared memory alike.
    if (known.preferredShmemCarveout != cudaSharedmemCarveoutMaxShared && shape.overlap) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                   cudaSharedmemCarveoutMaxShared),
              "give a kernel its shared memory");
    }
    // Code that the driver compiled from an older GPU's PTX has no wait in it, whatever this GPU can do.
    if (shape.overlap && facts().capability >= 90 && known.ptxVersion >= 90) {
        cudaLaunchAttribute& overlap = attributes.at(config.numAttrs++);
        overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        overlap.val.programmaticStreamSerializationAllowed = 1;
    }
    if (shape.cluster.x * shape.cluster.y * shape.cluster.z > 1) {
        cudaLaunchAttribute& cluster = attributes.at(config.numAttrs++);
        cluster.id = cudaLaunchAttributeClusterDimension;
        cluster.val.clusterDim = {shape.cluster.x, shape.cluster.y, shape.cluster.z};
    }
    check(cudaLaunchKernelExC(&config, kernel, arguments), "launch a kernel");
}

void* Context::scratch(Slot slot, size_t bytes) {
    Buffer& buffer = scratch_.at(static_cast<size_t>(slot));
    const auto keepForGraph = [&] {
        if (captured_ != nullptr && std::ranges::count(*captured_, buffer.data(), &Buffer::data) == 0) {
            captured_->push_back(buffer);
        }
    };
    if (bytes > buffer.bytes()) {
        keepForGraph();  // Freeing memory would end the capture.
        buffer = {};
        buffer = device_.allocate(roundUp(static_cast<int64_t>(bytes), 1 << 20));
    }
    keepForGraph();
    return buffer.data();
}

void Context::releaseScratch() {
    std::ranges::fill(scratch_, Buffer());
}

MatrixLibrary& Context::matrixLibrary() {
    if (!matrixLibrary_) {
        matrixLibrary_ = std::make_unique<MatrixLibrary>(*this);
    }
    return *matrixLibrary_;
}

Graph Context::capture(const std::function<void()>& work) {
    std::vector<Buffer> used;
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "begin a capture");
    captured_ = &used;
    std::exception_ptr failure;
    try {
        work();
    } catch (...) {
        failure = std::current_exception();
    }
    captured_ = nullptr;
    cudaGraph_t recorded = nullptr;
    const cudaError_t ended = cudaStreamEndCapture(stream(), &recorded);
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(recorded, cudaGraphDestroy);
    if (failure) {
        cudaGetLastError();
        std::rethrow_exception(failure);
    }
    check(ended, "capture a graph");
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, recorded), "prepare a graph");
    return [this, used, graph = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
        check(cudaGraphLaunch(graph.get(), stream()), "launch a graph");
    };
}

}  // namespace headcheck::kernels::cuda
