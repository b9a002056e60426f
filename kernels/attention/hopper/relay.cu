// Head size 512 on Hopper. The outputs of 64 rows fill half of all registers, so the warpgroups divide the steps and
// not the rows: one holds the queries and makes the weights, and hands them to two that each sum half of the values'
// columns. A fourth feeds them by TMA. 64 rows alone would draw more from L2 than it can give, so two blocks form a
// cluster, and each key is read once for both.

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/cuda/softmax.cuh"
#include "kernels/attention/hopper/pipeline.cuh"
#include "kernels/cuda/wgmma.cuh"

namespace headcheck::kernels::attention {
namespace {

struct Relay {
    static constexpr int kHeadSize = 512;
    static constexpr int kKeys = 64;
    static constexpr int kBlocks = 2;
    static constexpr int kHeldSteps = 24;    ///< Steps of 16 query columns in registers; the rest is in shared memory.
    static constexpr int kTileBytes = 8192;  ///< 64 rows of 64 queries or weights
    using CacheRing = Ring<3, kBlocks>;
    using WeightRing = Ring<2>;

    static constexpr int kKeysAt = 0;
    static constexpr int kValuesAt = 3 * kSlotBytes;
    static constexpr int kQueriesAt = 6 * kSlotBytes;
    static constexpr int kWeightsAt = kQueriesAt + (32 - kHeldSteps) / 4 * kTileBytes;
    static constexpr int kFactorsAt = kWeightsAt + 2 * kTileBytes;  ///< 64 for each slot of weights
    static constexpr int kKeyRingAt = kFactorsAt + 2 * 64 * 4;
    static constexpr int kValueRingAt = kKeyRingAt + CacheRing::kBarrierBytes;
    static constexpr int kWeightRingAt = kValueRingAt + CacheRing::kBarrierBytes;
    static constexpr int kSharedBytes = kWeightRingAt + WeightRing::kBarrierBytes;
    static_assert(kSharedBytes <= kHopperSharedBytes, "the block must fit");

    static constexpr int kQueryBarrier = 1;
};

__device__ __forceinline__ std::uint32_t factorsAt(std::uint32_t shared, int slot) {
    return shared + Relay::kFactorsAt + slot * 256 + threadIdx.x % kWarpgroup / 4 * 8;
}

__device__ __forceinline__ void giveFactors(std::uint32_t shared, int slot, const float (&factors)[2]) {
    if (threadIdx.x % 4 == 0) {
        asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(factorsAt(shared, slot)), "f"(factors[0]), "f"(factors[1])
                     : "memory");
    }
}

__device__ __forceinline__ void takeFactors(std::uint32_t shared, int slot, float (&factors)[2]) {
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                 : "=f"(factors[0]), "=f"(factors[1])
                 : "r"(factorsAt(shared, slot))
                 : "memory");
}

__device__ __forceinline__ int firstRowOfBlock(const Item& item) {
    return item.firstRow + blockIdx.x % Relay::kBlocks * 64;
}

__device__ __forceinline__ void giveWeights(std::uint32_t target, const float (&scores)[Relay::kKeys / 2]) {
    std::uint32_t weights[Relay::kKeys / 4];
    packWeights(scores, weights);
#pragma unroll
    for (int step = 0; step < Relay::kKeys / 16; ++step) {
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(target + fragmentOffset(step)),
            "r"(weights[4 * step]), "r"(weights[4 * step + 1]), "r"(weights[4 * step + 2]), "r"(weights[4 * step + 3])
            : "memory");
    }
    publishShared();
}

/// Starts the products with one half of the keys' columns.
template <int kHalf>
__device__ __forceinline__ void startScores(std::uint32_t shared, const Relay::CacheRing& ring,
                                            const std::uint32_t (&held)[4 * Relay::kHeldSteps],
                                            float (&scores)[Relay::kKeys / 2]) {
    const SharedMatrix queries(shared + Relay::kQueriesAt, 1024);
    const SharedMatrix keys(shared + Relay::kKeysAt + ring.slot() * kSlotBytes, kMostKeyChunks * 1024);
    ring.awaitFull();
    beginProducts();
#pragma unroll
    for (int step = 16 * kHalf; step < 16 * kHalf + 16; ++step) {
        const std::uint64_t right = keys.at(stepBytes(step % 16, 1024));
        if (step < Relay::kHeldSteps) {
            multiply<Operand::Keys>(scores, held + 4 * step, right, step);
        } else {
            multiply<Operand::Keys>(scores, queries.at(stepBytes(step - Relay::kHeldSteps, Relay::kTileBytes)), right,
                                    1);
        }
    }
    commitProducts();
}

__device__ __forceinline__ void makeWeights(const FlashCall& call, const Item& item, std::uint32_t shared) {
    const int row = firstRowOfBlock(item) + rowInWarpgroup();
    copyQueries<Relay::kHeadSize, Relay::kHeldSteps / 4>(call, item, firstRowOfBlock(item), shared + Relay::kQueriesAt);
    std::uint32_t held[4 * Relay::kHeldSteps];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        const auto* words =
            reinterpret_cast<const std::uint32_t*>(queryRow<Relay::kHeadSize>(call, item, row + 8 * half));
#pragma unroll
        for (int i = 0; i < 2 * Relay::kHeldSteps; ++i) {
            held[2 * i + half] = words[4 * i + threadIdx.x % 4];
        }
    }
    const Work work = workOf(call, item);
    const int tiles = __shfl_sync(kAllLanes, work.tiles(Relay::kKeys), 0);
    Softmax softmax(call, work, row);
    awaitQueries(Relay::kQueryBarrier);

    Relay::CacheRing keys(shared + Relay::kKeyRingAt);
    Relay::WeightRing weights(shared + Relay::kWeightRingAt);
    float factors[2];
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
        float scores[Relay::kKeys / 2];
        const Relay::CacheRing firstHalf = keys;
        startScores<0>(shared, keys, held, scores);
        keys.advance();
        startScores<1>(shared, keys, held, scores);
        // The last tile's weights go out only now, so that their products fill the time of this tile's softmax.
        if (tile > 0) {
            weights.markFull();
            weights.advance();
        }
        awaitProducts<1>();
        firstHalf.markEmpty();
        awaitProducts<0>();
        pin(scores);
        keys.markEmpty();
        keys.advance();

        softmax.weigh(scores, tile, factors);
        weights.awaitEmpty();
        giveFactors(shared, weights.slot(), factors);
        giveWeights(shared + Relay::kWeightsAt + weights.slot() * Relay::kTileBytes, scores);
    }
    if (tiles > 0) {
        weights.markFull();
        weights.advance();
    }
    // One more slot carries only the factors that normalize the sums.
    softmax.finish(call, item, row, true, factors);
    weights.awaitEmpty();
    giveFactors(shared, weights.slot(), factors);
    weights.markFull();
}

__device__ __forceinline__ void sumValues(const FlashCall& call, const Item& item, std::uint32_t shared, int side) {
    constexpr int kPieceBytes = kPieceKeys * Relay::kHeadSize * 2;
    Relay::CacheRing values(shared + Relay::kValueRingAt);
    Relay::WeightRing weights(shared + Relay::kWeightRingAt);
    float outputs[2][64] = {};
    float factors[2];
    const auto startHalf = [&](int half) {
        const SharedMatrix left(shared + Relay::kWeightsAt + weights.slot() * Relay::kTileBytes, 1024);
        const SharedMatrix right(shared + Relay::kValuesAt + values.slot() * kSlotBytes + side * 8192, 1024, 2048);
        values.awaitFull();
        beginProducts();
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            multiply<Operand::Values>(outputs[i % 2], left.at((2 * half + i / 2) * 32),
                                      right.at(i / 2 * kPieceBytes + i % 2 * 4096), 1);
        }
        commitProducts();
    };
#pragma unroll 1
    for (int left = __shfl_sync(kAllLanes, workOf(call, item).tiles(Relay::kKeys), 0); left > 0; --left) {
        weights.awaitFull();
        takeFactors(shared, weights.slot(), factors);
        if (__any_sync(kAllLanes, factors[0] != 1 || factors[1] != 1)) {
            scaleRows(outputs[0], factors);
            scaleRows(outputs[1], factors);
        }
        pin(outputs[0]);
        pin(outputs[1]);
        const Relay::CacheRing firstHalf = values;
        startHalf(0);
        values.advance();
        startHalf(1);
        awaitProducts<1>();
        firstHalf.markEmpty();
        awaitProducts<0>();
        pin(outputs[0]);
        pin(outputs[1]);
        values.markEmpty();
        values.advance();
        weights.markRead();
        weights.advance();
    }
    weights.awaitFull();
    takeFactors(shared, weights.slot(), factors);
    const int row = firstRowOfBlock(item) + rowInWarpgroup();
    storeRows<Relay::kHeadSize>(call, item, row, side * 256, outputs[0], factors);
    storeRows<Relay::kHeadSize>(call, item, row, side * 256 + 128, outputs[1], factors);
}

__device__ __forceinline__ void meetCluster() {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

__global__ void __launch_bounds__(4 * kWarpgroup, 1)
    relayKernel(const __grid_constant__ FlashCall call, const __grid_constant__ CacheMaps maps) {
    extern __shared__ __align__(1024) char relayShared[];
    releaseNext();
    const std::uint32_t shared = sharedAddress(relayShared);
    const int warp = warpIndex();
    const Item planned = plannedItem(call, blockIdx.x / Relay::kBlocks);
    Relay::CacheRing keys(shared + Relay::kKeyRingAt);
    Relay::CacheRing values(shared + Relay::kValueRingAt);
    if (threadIdx.x == 0) {
        keys.create(1, 4);
        values.create(1, 8);
        Relay::WeightRing(shared + Relay::kWeightRingAt).create(kWarpgroup, 2 * kWarpgroup);
        asm volatile("prefetch.tensormap [%0]; prefetch.tensormap [%1];" ::"l"(&maps.keys),
                     "l"(&maps.values[kPieceKeys - 1]));
    }
    __syncthreads();
    meetCluster();
    if (warp == 2 && blockIdx.x % Relay::kBlocks == 0) {
        prefetchCache(call, planned);
    }
    awaitPrevious();
    const Item item = uniform(settled(call, planned));
    if (item.empty(call)) {
        return;
    }

    // Every thread ends with meetCluster(): a block must stay for as long as the other may signal to it.
    if (warp < 4) {
        shrinkRegisters<24>();
        if (warp == 0) {
            streamKeys<Relay::kKeys, 2>(call, workOf(call, item), maps, keys, shared + Relay::kKeysAt);
        } else if (warp == 1) {
            streamValues<Relay::kKeys, 2>(call, workOf(call, item), maps, values, shared + Relay::kValuesAt);
        }
        meetCluster();
    } else if (warp < 8) {
        growRegisters<168>();
        makeWeights(call, item, shared);
        meetCluster();
    } else {
        growRegisters<160>();
        sumValues(call, item, shared, warp / 4 - 2);
        meetCluster();
    }
}

}  // namespace

void launchRelay(const FlashCall& call, const CacheMaps& maps, const AttentionDevice& device) {
    const Grid grid{call.items * Relay::kBlocks, 4 * kWarpgroup, Relay::kSharedBytes, Relay::kBlocks};
    launchOverlapped(reinterpret_cast<const void*>(relayKernel), grid, {&call, &maps}, device);
}

}  // namespace headcheck::kernels::attention
