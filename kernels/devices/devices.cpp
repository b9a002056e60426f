#include "kernels/devices/devices.h"

#include <algorithm>

#include "kernels/cpu/cpu.h"

#ifdef HEADCHECK_HAS_CUDA
#include "kernels/cuda/cuda.h"
#endif

namespace headcheck::kernels {
namespace {

/// All ranks are on one device, whose own operations then do.
class LocalCollectives : public Collectives {
public:
    explicit LocalCollectives(Device& device) : device_(device) {}

    void allReduce(std::span<const Tensor> tensors) override {
        for (const Tensor& other : tensors.subspan(1)) {
            device_.run(Gather{.source = other, .target = tensors[0], .accumulate = true});
        }
        for (const Tensor& other : tensors.subspan(1)) {
            device_.run(Gather{.source = tensors[0], .target = other});
        }
    }

    void allGather(std::span<const Tensor> parts, std::span<const Tensor> wholes) override {
        for (const Tensor& whole : wholes) {
            int64_t first = 0;
            for (const Tensor& part : parts) {
                device_.run(Gather{.source = part, .target = whole.sliceColumns(first, part.columns)});
                first += part.columns;
            }
        }
    }

private:
    Device& device_;
};

}  // namespace

GpuSurvey surveyGpus() {
#ifdef HEADCHECK_HAS_CUDA
    return cuda::surveyGpus();
#else
    return {.problem = "this engine was built without CUDA; install the CUDA toolkit and build it again"};
#endif
}

std::unique_ptr<Device> openDevice(DeviceKind kind, [[maybe_unused]] int index) {
    if (kind == DeviceKind::Cpu) {
        return cpu::openDevice();
    }
#ifdef HEADCHECK_HAS_CUDA
    return cuda::openDevice(index);
#else
    throw DeviceUnavailable(surveyGpus().problem);
#endif
}

std::unique_ptr<Collectives> openCollectives(std::span<Device* const> ranks) {
    require(!ranks.empty(), "there is at least one rank");
#ifdef HEADCHECK_HAS_CUDA
    if (ranks[0]->facts().kind == DeviceKind::Cuda && (ranks.size() == 1 || ranks[0] != ranks[1])) {
        return cuda::openCollectives(ranks);
    }
#endif
    require(std::ranges::count(ranks, ranks[0]) == std::ssize(ranks), "ranks share one device or have a GPU each");
    return std::make_unique<LocalCollectives>(*ranks[0]);
}

}  // namespace headcheck::kernels
