#include "engine/runtime/ranks.h"

#include "kernels/devices/devices.h"

namespace headcheck {

Ranks::Ranks(std::vector<kernels::Device*> devices, int world) : devices_(std::move(devices)), world_(world) {
    if (size() > 1) {
        collectives_ = kernels::openCollectives(devices_);
    }
}

std::vector<kernels::Tensor> Ranks::collect(const TensorOfRank& tensor) const {
    std::vector<kernels::Tensor> tensors(size());
    for (int rank = 0; rank < size(); ++rank) {
        tensors[rank] = tensor(rank);
    }
    return tensors;
}

void Ranks::allReduce(const TensorOfRank& tensor) const {
    if (collectives_) {
        collectives_->allReduce(collect(tensor));
    }
}

void Ranks::allGather(const TensorOfRank& part, const TensorOfRank& whole) const {
    if (collectives_) {
        collectives_->allGather(collect(part), collect(whole));
    }
}

kernels::Graph Ranks::capture(std::function<void()> work) const {
    return onOneDevice() ? device().capture(std::move(work)) : std::move(work);
}

void Ranks::synchronize() const {
    for (kernels::Device* device : devices_) {
        device->synchronize();
    }
}

}  // namespace headcheck
