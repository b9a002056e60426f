// How the streamed product divides its work: the cheapest way, by a model fitted to timings of Gemma-4's matrices on an
// H100. It is no search at run time, so that the same run always adds its sums in the same order.

#include <algorithm>
#include <cmath>

#include "kernels/cuda/products.h"

namespace headcheck::kernels::cuda {
namespace {

/// The kernel's own arrays.
constexpr size_t kStaticBytes = 1536;
/// What the driver takes of each block, and what a multiprocessor has beyond the largest block.
constexpr size_t kReservedBytes = 1024;
constexpr int kMostSplits = 12;

/// In the time that a multiprocessor takes to read one stage at its share of the bandwidth.
double costOf(const DeviceFacts& facts, const Weight& weight, int64_t tokenGroups, const Tiling& tiling) {
    const size_t sharedBytes = streamedSharedBytes(weight, tiling) + kStaticBytes;
    const int64_t rowBytes = layoutOf(weight).rowBytes;
    const int64_t blockRows = 32 * tiling.rowWarps;
    const int64_t tiles = tokenGroups * ceilDiv(weight.shape.rows, blockRows);
    const int64_t allSteps = ceilDiv(rowBytes * blockRows, kStageWeightBytes);
    if (sharedBytes > facts.sharedMemoryBytes || tiling.splits > allSteps ||
        (tiling.splits > 1 && tiles > 4 * facts.multiprocessors)) {
        return INFINITY;
    }
    const int64_t resident = std::min<int64_t>(
        streamedBlocksByRegisters(weight.shape.format, tiling.tokens),
        static_cast<int64_t>((facts.sharedMemoryBytes + kReservedBytes) / (sharedBytes + kReservedBytes)));
    const int64_t blocksEach = ceilDiv(tiles * tiling.splits, facts.multiprocessors);
    const auto steps = static_cast<double>(ceilDiv(allSteps, tiling.splits));
    const double columnsPerByte = static_cast<double>(weight.shape.columns) / static_cast<double>(rowBytes);
    const double inputShare = 2 * tiling.tokens * columnsPerByte / static_cast<double>(blockRows);

    // Short pieces of many rows read a little more slowly, which shows where nothing else holds a product back.
    const double scatter = weight.shape.format == WeightFormat::Bf16 ? 0.07 * std::min(tiling.rowWarps, 4) : 0;
    const double reading =
        static_cast<double>(tiles * allSteps) / facts.multiprocessors * (1 + 0.09 * inputShare + scatter);
    const double stepWork = 0.2 + 0.01 * inputShare + 0.12 * std::ceil(tiling.tokens / 8.0) * columnsPerByte;
    const double computing = static_cast<double>(blocksEach) * (steps + 1.42) * stepWork;
    // With packed weights, a third stage ahead gains nothing.
    const int ahead = std::min(tiling.stages - 1, weight.shape.format == WeightFormat::Bf16 ? 3 : 2);
    const double waiting = static_cast<double>(ceilDiv(blocksEach, resident)) * (1.87 * steps / ahead + 5.54);
    const double merging = tiling.splits > 1 ? 0.8 + 0.01 * (1 + tiling.tokens * tiling.rowWarps) * tiling.splits : 0;
    return std::cbrt(std::pow(reading, 3) + std::pow(computing, 3) + std::pow(waiting, 3)) + merging;
}

}  // namespace

Tiling chooseTiling(const DeviceFacts& facts, const Product& product, const Routing& routing) {
    const Weight& weight = *product.weight;
    const bool routed = routing.segments != nullptr;
    const int64_t groups = routed ? routing.segmentCount : ceilDiv(product.input.rows, kMostStreamedTokens);
    const int tokens = routed ? routing.segmentRows : static_cast<int>(ceilDiv(product.input.rows, groups));
    // A stage of 8 warps' FP8 rows would hold half a slot.
    const int mostRowWarps = weight.shape.format == WeightFormat::Fp8 && weight.shape.groupSize > 0 ? 4 : 8;
    Tiling best{tokens, mostRowWarps, 2};
    double least = INFINITY;
    for (int rowWarps = 1; rowWarps <= mostRowWarps; rowWarps *= 2) {
        for (int stages = 2; stages <= 4; ++stages) {
            for (int splits = 1; splits <= kMostSplits; ++splits) {
                const Tiling tiling{tokens, rowWarps, stages, splits};
                if (const double cost = costOf(facts, weight, groups, tiling); cost < least) {
                    least = cost;
                    best = tiling;
                }
            }
        }
    }
    return best;
}

}  // namespace headcheck::kernels::cuda
