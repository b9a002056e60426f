#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/collectives.h"
#include "kernels/device.h"

namespace headcheck {

/// The devices of a model that is sharded `world` ways: one for each rank (which may all be the same), or only rank
/// 0's, whose share then runs alone.
class Ranks {
public:
    Ranks(std::vector<kernels::Device*> devices, int world);

    int world() const { return world_; }
    /// The ranks that run here.
    int size() const { return static_cast<int>(devices_.size()); }
    bool onOneDevice() const { return devices_.front() == devices_.back(); }
    bool onGpu() const { return device().facts().kind == kernels::DeviceKind::Cuda; }
    kernels::Device& device(int rank = 0) const { return *devices_[rank]; }

    using TensorOfRank = std::function<kernels::Tensor(int)>;

    /// Neither does anything when a single rank runs here.
    void allReduce(const TensorOfRank& tensor) const;
    void allGather(const TensorOfRank& part, const TensorOfRank& whole) const;

    /// Work that spans several GPUs is queued anew at each replay, as on the CPU.
    kernels::Graph capture(std::function<void()> work) const;
    void synchronize() const;

private:
    std::vector<kernels::Tensor> collect(const TensorOfRank& tensor) const;

    std::vector<kernels::Device*> devices_;
    int world_;
    std::unique_ptr<kernels::Collectives> collectives_;
};

}  // namespace headcheck
