// Head sizes 128 and 256 on Hopper. Two warpgroups of 64 rows take turns at the tensor cores: while one's products run,
// the other does its softmax. A third feeds them by TMA. A block stays for many items, so the next one's keys and
// queries arrive while the last one's results are stored.

#include <algorithm>

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/cuda/softmax.cuh"
#include "kernels/attention/hopper/pipeline.cuh"
#include "kernels/cuda/wgmma.cuh"

namespace headcheck::kernels::attention {
namespace {

template <int kHead>
struct PingPongShape {
    static constexpr int kHeadSize = kHead;
    /// Steps of 16 query columns that stay in registers. Beside 256 columns of outputs they cost more than they save.
    static constexpr int kHeldSteps = kHeadSize == 128 ? 8 : 0;
    static constexpr int kKeySlots = 3;
    static constexpr int kValueSlots = kHeadSize == 128 ? 3 : 2;
    static constexpr int kKeys = kSlotBytes / (2 * kHeadSize);
    static constexpr int kQueryBytes = 64 * kHeadSize * 2;
    using KeyRing = Ring<kKeySlots>;
    using ValueRing = Ring<kValueSlots>;

    static constexpr int kKeysAt = 0;
    static constexpr int kValuesAt = kKeySlots * kSlotBytes;
    static constexpr int kQueriesAt = kValuesAt + kValueSlots * kSlotBytes;
    static constexpr int kKeyRingAt = kQueriesAt + 2 * kQueryBytes;
    static constexpr int kValueRingAt = kKeyRingAt + KeyRing::kBarrierBytes;
    static constexpr int kSharedBytes = kValueRingAt + ValueRing::kBarrierBytes;
    static_assert(kSharedBytes <= kHopperSharedBytes, "the block must fit");
};

constexpr int kTurnBarrier = 1;   // and the next, one for each warpgroup
constexpr int kQueryBarrier = 3;  // likewise

/// Items shrink as they go, so dealing them forth and back gives each block about the same.
__device__ __forceinline__ int dealtItem(int round) {
    return round * gridDim.x + (round % 2 == 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x);
}

__device__ __forceinline__ Item itemOfRound(const FlashCall& call, int round) {
    return settled(call, plannedItem(call, dealtItem(round)));
}

/// The first round from `round` on whose item has rows, or else one past the last item.
__device__ __forceinline__ int busyRound(const FlashCall& call, int round) {
    while (call.problem.raggedRows > 0 && dealtItem(round) < call.items && itemOfRound(call, round).empty(call)) {
        ++round;
    }
    return __shfl_sync(kAllLanes, round, 0);
}

template <typename Shape>
class Player {
public:
    __device__ __forceinline__ Player(std::uint32_t shared, int side)
        : shared_(shared), side_(side), keys_(shared + Shape::kKeyRingAt), values_(shared + Shape::kValueRingAt) {}

    __device__ __forceinline__ void play(const FlashCall& call) {
        if (side_ == 1) {
            endTurn();
        }
        int round = busyRound(call, 0);
        fetchQueries(call, round);
#pragma unroll 1
        while (dealtItem(round) < call.items) {
            const int next = busyRound(call, round + 1);
            attendItem(call, round, next);
            round = next;
        }
        if (side_ == 0) {
            beginTurn();
        }
    }

private:
    using Scores = float[Shape::kKeys / 2];
    using Weights = std::uint32_t[Shape::kKeys / 4];
    using Outputs = float[Shape::kHeadSize / 2];

    __device__ __forceinline__ void attendItem(const FlashCall& call, int round, int next) {
        const Work work = workOf(call, itemOfRound(call, round));
        const int row = work.firstRow + side_ * 64 + rowInWarpgroup();
        const int tiles = __shfl_sync(kAllLanes, work.tiles(Shape::kKeys), 0);
        Softmax softmax(call, work, row);
        Outputs outputs = {};
        float factors[2];
        holdQueries();
        if (tiles > 0) {
            Scores scores;
            Weights weights;
            beginTurn();
            startScores(scores);
            endTurn();
            finishScores<0>(scores);
            softmax.weigh(scores, 0, factors);
            packWeights(scores, weights);
#pragma unroll 1
            for (int tile = 1; tile < tiles; ++tile) {
                beginTurn();
                startScores(scores);
                startOutputs(weights, outputs);
                endTurn();
                finishScores<1>(scores);
                const bool moved = softmax.weigh(scores, tile, factors);
                pin(scores);
                finishOutputs(outputs);
                if (moved) {
                    scaleRows(outputs, factors);
                }
                packWeights(scores, weights);
            }
            startOutputs(weights, outputs);
            fetchQueries(call, next);
            finishOutputs(outputs);
        } else {
            fetchQueries(call, next);
        }
        softmax.finish(call, work, row, true, factors);
        storeRows<Shape::kHeadSize>(call, work, row, 0, outputs, factors);
    }

    __device__ __forceinline__ std::uint32_t queries() const {
        return shared_ + Shape::kQueriesAt + side_ * Shape::kQueryBytes;
    }

    /// A warp writes only the rows that its own products read, and those have ended.
    __device__ __forceinline__ void fetchQueries(const FlashCall& call, int round) const {
        if (dealtItem(round) < call.items) {
            const Item item = itemOfRound(call, round);
            copyQueries<Shape::kHeadSize, 0>(call, item, item.firstRow + side_ * 64, queries());
        }
    }

    __device__ __forceinline__ void holdQueries() {
        awaitQueries(kQueryBarrier + side_);
#pragma unroll
        for (int step = 0; step < Shape::kHeldSteps; ++step) {
            std::uint32_t* held = held_ + 4 * step;
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(held[0]), "=r"(held[1]), "=r"(held[2]), "=r"(held[3])
                         : "r"(queries() + fragmentOffset(step))
                         : "memory");
        }
        __syncwarp();  // An item without keys goes straight on to fetch the next queries over these.
    }

    __device__ __forceinline__ void beginTurn() const { meetAt(kTurnBarrier + side_, 2 * kWarpgroup); }
    __device__ __forceinline__ void endTurn() const { passBy(kTurnBarrier + 1 - side_, 2 * kWarpgroup); }

    __device__ __forceinline__ void startScores(Scores& scores) const {
        const SharedMatrix left(queries(), 1024);
        const SharedMatrix keys(shared_ + Shape::kKeysAt + keys_.slot() * kSlotBytes, 16 * Shape::kHeadSize);
        keys_.awaitFull();
        beginProducts();
#pragma unroll
        for (int step = 0; step < Shape::kHeadSize / 16; ++step) {
            if (step < Shape::kHeldSteps) {
                multiply<Operand::Keys>(scores, held_ + 4 * step, keys.at(stepBytes(step, 1024)), step);
            } else {
                multiply<Operand::Keys>(scores, left.at(stepBytes(step, 8192)), keys.at(stepBytes(step, 1024)), step);
            }
        }
        commitProducts();
    }

    template <int kLaterGroups>
    __device__ __forceinline__ void finishScores(Scores& scores) {
        awaitProducts<kLaterGroups>();
        pin(scores);
        keys_.markEmpty();
        keys_.advance();
    }

    __device__ __forceinline__ void startOutputs(const Weights& weights, Outputs& outputs) const {
        const SharedMatrix values(shared_ + Shape::kValuesAt + values_.slot() * kSlotBytes, 1024, 2048);
        values_.awaitFull();
        pin(outputs);
        beginProducts();
#pragma unroll
        for (int piece = 0; piece < Shape::kKeys / kPieceKeys; ++piece) {
            multiply<Operand::Values>(outputs, weights + 4 * piece, values.at(piece * 32 * Shape::kHeadSize), 1);
        }
        commitProducts();
    }

    __device__ __forceinline__ void finishOutputs(Outputs& outputs) {
        awaitProducts<0>();
        pin(outputs);
        values_.markEmpty();
        values_.advance();
    }

    std::uint32_t shared_;
    int side_;
    typename Shape::KeyRing keys_;
    typename Shape::ValueRing values_;
    std::uint32_t held_[4 * Shape::kHeldSteps + 1];
};

template <typename Shape>
__global__ void __launch_bounds__(3 * kWarpgroup, 1)
    pingPongKernel(const __grid_constant__ FlashCall call, const __grid_constant__ CacheMaps maps) {
    extern __shared__ __align__(1024) char pingPongShared[];
    releaseNext();
    const std::uint32_t shared = sharedAddress(pingPongShared);
    const int warp = warpIndex();
    typename Shape::KeyRing keys(shared + Shape::kKeyRingAt);
    typename Shape::ValueRing values(shared + Shape::kValueRingAt);
    if (threadIdx.x == 0) {
        keys.create(1, 8);
        values.create(1, 8);
        asm volatile("prefetch.tensormap [%0]; prefetch.tensormap [%1];" ::"l"(&maps.keys),
                     "l"(&maps.values[kPieceKeys - 1]));
    }
    __syncthreads();
    if (warp == 2) {
        prefetchCache(call, plannedItem(call, blockIdx.x));
    }

    if (warp < 4) {
        shrinkRegisters<24>();
        awaitPrevious();
#pragma unroll 1
        for (int round = 0; warp < 2 && dealtItem(round) < call.items; ++round) {
            const Item item = itemOfRound(call, round);
            if (item.empty(call)) {
                continue;
            }
            const Work work = workOf(call, item);
            if (warp == 0) {
                streamKeys<Shape::kKeys, 1>(call, work, maps, keys, shared + Shape::kKeysAt);
            } else {
                streamValues<Shape::kKeys, 1>(call, work, maps, values, shared + Shape::kValuesAt);
            }
        }
    } else {
        growRegisters<240>();
        awaitPrevious();
        Player<Shape>(shared, warp / 4 - 1).play(call);
    }
}

template <typename Shape>
void launchShape(const FlashCall& call, const CacheMaps& maps, const AttentionDevice& device) {
    const Grid grid{std::min(call.items, device.multiprocessors), 3 * kWarpgroup, Shape::kSharedBytes};
    launchOverlapped(reinterpret_cast<const void*>(pingPongKernel<Shape>), grid, {&call, &maps}, device);
}

}  // namespace

void launchPingPong(const FlashCall& call, const CacheMaps& maps, const AttentionDevice& device) {
    if (call.problem.headSize == 128) {
        launchShape<PingPongShape<128>>(call, maps, device);
    } else {
        launchShape<PingPongShape<256>>(call, maps, device);
    }
}

}  // namespace headcheck::kernels::attention
