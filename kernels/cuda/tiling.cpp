// How the streamed product divides its work.

#include <algorithm>

#include "kernels/cuda/products.h"

namespace headcheck::kernels::cuda {

Tiling chooseTiling(const DeviceFacts& facts, const Product& product, const Routing& routing) {
    const Weight& weight = *product.weight;
    const bool routed = routing.segments != nullptr;
    const int64_t rows = product.input.rows;
    const int64_t groups = routed ? routing.segmentCount : ceilDiv(rows, kMostStreamedTokens);
    Tiling tiling{.tokens = routed ? routing.segmentRows : static_cast<int>(ceilDiv(rows, groups)),
                  .rowWarps = 1,
                  .stages = 4,
                  .lead = 4};
    const int64_t rowBytes = layoutOf(weight).rowBytes;
    // Every block reads the input's columns again, which should stay a small part of what it reads.
    while (tiling.rowWarps < 8 && tiling.tokens * weight.shape.columns * 2 * 3 > tiling.rowWarps * 32 * rowBytes) {
        tiling.rowWarps *= 2;
    }
    constexpr size_t kStaticBytes = 2048;
    while (tiling.stages > 2 && streamedSharedBytes(weight, tiling) + kStaticBytes > facts.sharedMemoryBytes) {
        --tiling.stages;
    }
    const int64_t blocks = groups * ceilDiv(weight.shape.rows, tiling.rowWarps * 32);
    const int64_t steps = ceilDiv(rowBytes * tiling.rowWarps * 32, kStageWeightBytes);
    tiling.splits = static_cast<int>(std::max<int64_t>(1, std::min(2 * facts.multiprocessors / blocks, steps / 4)));
    return tiling;
}

}  // namespace headcheck::kernels::cuda
