#pragma once

#include <span>

#include "kernels/tensor.h"

namespace headcheck::kernels {

/// Exchanges between the ranks of a sharded model. One thread queues the work of all ranks, and passes a contiguous
/// tensor for each.
class Collectives {
public:
    virtual ~Collectives() = default;
    /// Leaves the sum of all in each.
    virtual void allReduce(std::span<const Tensor> tensors) = 0;
    /// Puts the ranks' equally wide `parts` side by side in each rank's `wholes`.
    virtual void allGather(std::span<const Tensor> parts, std::span<const Tensor> wholes) = 0;
};

}  // namespace headcheck::kernels
