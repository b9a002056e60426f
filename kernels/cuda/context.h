#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/cuda/status.h"
#include "kernels/device.h"

namespace headcheck::kernels::cuda {

struct LaunchShape {
    dim3 grid;
    dim3 block;
    size_t sharedBytes = 0;    ///< Dynamic; the kernel's limit is raised as needed, up to the device's.
    dim3 cluster = {1, 1, 1};  ///< Larger ones need capability 9.0.
    /// On capability 9.0 and later, lets the kernel start before the one ahead of it has ended. Every block must then
    /// call `awaitPrevious` (launch.cuh) before it reads what earlier kernels wrote, and before it writes anything.
    bool overlap = true;
};

class MatrixLibrary;

/// What a launcher needs of its device.
class Context {
public:
    explicit Context(Device& device);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    Device& device() const { return device_; }
    const DeviceFacts& facts() const { return device_.facts(); }
    /// The one stream. Also makes the device the thread's current one.
    cudaStream_t stream() const;
    void launch(const void* kernel, const LaunchShape& shape, void** arguments) const;

    /// Memory for the launches of one operation, which the next operation reuses. Operations that call each other
    /// take different slots. It may grow during a capture, and graphs keep what they use alive.
    enum class Slot { Product, Widened, Input, Reordered, Library, Experts, Sampling, Collectives, Count };
    void* scratch(Slot slot, size_t bytes);
    /// Frees it until it is needed again.
    void releaseScratch();
    /// `kCounters` integers that are zero between launches: a kernel that counts arrivals in one also resets it.
    int* counters() const { return static_cast<int*>(counters_.data()); }
    static constexpr int kCounters = 16384;

    /// Loaded on first use.
    MatrixLibrary& matrixLibrary();
    Graph capture(const std::function<void()>& work);

private:
    Device& device_;
    cudaStream_t stream_ = nullptr;
    std::vector<Buffer> scratch_;
    std::vector<Buffer>* captured_ = nullptr;
    Buffer counters_;
    std::unique_ptr<MatrixLibrary> matrixLibrary_;
};

/// `device` must be a CUDA device.
Context& contextOf(Device& device);

}  // namespace headcheck::kernels::cuda
