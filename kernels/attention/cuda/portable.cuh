#pragma once

// Flash attention on mma.sync and cp.async, within 99 KB of shared memory.
//
// Eight warps take a tile of rows. Each keeps the queries and outputs of 16 rows in registers, for all of the head or a
// slice of it; warps that slice a head add their partial scores through shared memory. That leaves the rest of it to a
// ring of buffers through which tiles of keys and of values pass in turn. FP8 stays packed until it is in registers.

#include <algorithm>
#include <cstdint>

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/cuda/softmax.cuh"
#include "kernels/attention/cuda/work.cuh"

namespace headcheck::kernels::attention {

template <int kHead, int kSliceCount, int kTileKeys, bool kHalfQueries, bool kFp8Cache>
struct PortableShape {
    static constexpr int kThreads = 256;
    static constexpr int kHeadSize = kHead;
    static constexpr int kSlices = kSliceCount;
    static constexpr int kSlice = kHeadSize / kSlices;
    static constexpr int kRows = 16 * (kThreads / 32) / kSlices;
    static constexpr int kKeys = kTileKeys;
    static constexpr bool kHalf = kHalfQueries;  ///< fp16 in place of bf16
    static constexpr bool kFp8 = kFp8Cache;
    static constexpr int kRowBytes = kHeadSize * (kFp8 ? 1 : 2);
    static constexpr int kSliceBytes = kRowBytes / kSlices;
    static constexpr int kStride = kRowBytes + 16;  ///< The padding spreads 8 rows over all banks.
    static constexpr int kBufferBytes = kKeys * kStride;
    static constexpr int kExchangeBytes = kSlices > 1 ? kThreads* kKeys * 2 : 0;
    static constexpr int kTilesAhead = std::min(4, ((kPortableSharedBytes - kExchangeBytes) / kBufferBytes - 1) / 2);
    static constexpr int kBuffers = 2 * kTilesAhead + 1;
    static constexpr int kSharedBytes = kBuffers * kBufferBytes + kExchangeBytes;

    static_assert(kTilesAhead >= 2, "two tiles must be on their way while one is used");
    static_assert(kSlice % 32 == 0 && kSlice <= 256, "a warp's slice is stored 32 columns at a time, from registers");
};

/// Fills the ring: keys, values, keys and so on. A thread copies a part of one key in every tile, and a warp's keys
/// share a page. Its lanes look up the pages of 32 tiles at once, since a load returns only after all copies ahead of
/// it.
template <typename Shape>
class TileLoader {
public:
    __device__ __forceinline__ explicit TileLoader(std::uint32_t ring)
        : target_(ring + threadIdx.x / kSharers * Shape::kStride + threadIdx.x % kSharers * 16) {}

    __device__ __forceinline__ void loadKeys(const FlashCall& call, const Work& work, int tile, int buffer) {
        const int position = work.start() + tile * Shape::kKeys + threadIdx.x / kSharers;
        if (tile % 32 == 0) {
            const int ahead = (position & -kPieceKeys) + threadIdx.x % 32 * Shape::kKeys;
            pages_ = *pageEntry(call, work, ahead);
        }
        const int page = __shfl_sync(kAllLanes, pages_, tile % 32);
        offset_ = position >= work.keys.first && position < work.keys.end ? poolOffset(call, work, page, position) : -1;
        copy(call.tensors.keys, buffer);
    }

    __device__ __forceinline__ void loadValues(const FlashCall& call, int buffer) { copy(call.tensors.values, buffer); }

    /// Returns when the oldest buffer is full, and every warp has left the one before it.
    __device__ __forceinline__ static void awaitOldest() {
        awaitCopies<Shape::kBuffers - 2>();
        __syncthreads();
    }

private:
    static constexpr int kSharers = Shape::kThreads / Shape::kKeys;

    __device__ __forceinline__ void copy(const void* pool, int buffer) const {
        const char* source = static_cast<const char*>(pool) + (offset_ < 0 ? 0 : offset_) + threadIdx.x % kSharers * 16;
#pragma unroll
        for (int offset = 0; offset < Shape::kRowBytes; offset += kSharers * 16) {
            copyChunk(target_ + buffer * Shape::kBufferBytes + offset, source + offset, offset_ >= 0);
        }
        commitCopies();
    }

    std::uint32_t target_;
    int pages_ = 0;
    std::int64_t offset_ = -1;  ///< In the pool; -1 gives zeros.
};

template <typename Shape>
__device__ __forceinline__ void multiplyAdd(float* sums, const std::uint32_t* a, std::uint32_t b0, std::uint32_t b1) {
    if constexpr (Shape::kHalf) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
    } else {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
    }
}

/// Widens bytes 1 and 3 from e4m3: their bits go where the wider type has them, and a product with 2^8 (fp16) or
/// 2^120 (bf16) corrects the exponent's bias.
template <typename Shape>
__device__ __forceinline__ std::uint32_t oddBytes(std::uint32_t bytes) {
    std::uint32_t pair = bytes & 0x80008000U;
    if constexpr (Shape::kHalf) {
        pair |= (bytes >> 1) & 0x3f803f80U;
        asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x5c005c00U));
    } else {
        pair |= (bytes >> 4) & 0x07f007f0U;
        asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(pair) : "r"(0x7b807b80U), "r"(0x80008000U));
    }
    return pair;
}

template <typename Shape>
__device__ __forceinline__ std::uint32_t evenBytes(std::uint32_t bytes) {
    return oddBytes<Shape>(bytes << 8);
}

/// With FP8 keys, each 16 columns are put in the order in which evenBytes and oddBytes give the keys'.
template <typename Shape>
__device__ __forceinline__ void loadQueries(const FlashCall& call, const Item& item, int row, int column,
                                            std::uint32_t (&queries)[Shape::kSlice / 4]) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        const std::uint16_t* source = queryRow<Shape::kHeadSize>(call, item, row + 8 * half) + column;
#pragma unroll
        for (int step = 0; step < Shape::kSlice / 16; ++step) {
            if constexpr (Shape::kFp8) {
                const uint2 four = reinterpret_cast<const uint2*>(source)[4 * step + threadIdx.x % 4];
                queries[4 * step + half] = __byte_perm(four.x, four.y, 0x5410);
                queries[4 * step + half + 2] = __byte_perm(four.x, four.y, 0x7632);
            } else {
                const auto* words = reinterpret_cast<const std::uint32_t*>(source) + 8 * step + threadIdx.x % 4;
                queries[4 * step + half] = words[0];
                queries[4 * step + half + 2] = words[4];
            }
        }
    }
}

template <typename Shape>
__device__ __forceinline__ void scoreKeys(const std::uint32_t (&queries)[Shape::kSlice / 4], std::uint32_t slice,
                                          float (&scores)[Shape::kKeys / 2]) {
    const int lane = threadIdx.x % 32;
    const std::uint32_t address = slice + (lane % 8 + lane / 16 * 8) * Shape::kStride + lane / 8 % 2 * 16;
#pragma unroll
    for (int step = 0; step < Shape::kSliceBytes / 32; ++step) {
#pragma unroll
        for (int piece = 0; piece < Shape::kKeys / 16; ++piece) {
            std::uint32_t keys[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(keys[0]), "=r"(keys[1]), "=r"(keys[2]), "=r"(keys[3])
                         : "r"(address + piece * 16 * Shape::kStride + step * 32));
#pragma unroll
            for (int i = 0; i < 4; i += 2) {
                float* sums = scores + 8 * piece + 2 * i;
                if constexpr (Shape::kFp8) {
                    multiplyAdd<Shape>(sums, queries + 8 * step, evenBytes<Shape>(keys[i]), oddBytes<Shape>(keys[i]));
                    multiplyAdd<Shape>(sums, queries + 8 * step + 4, evenBytes<Shape>(keys[i + 1]),
                                       oddBytes<Shape>(keys[i + 1]));
                } else {
                    multiplyAdd<Shape>(sums, queries + 4 * step, keys[i], keys[i + 1]);
                }
            }
        }
    }
}

template <typename Shape>
__device__ __forceinline__ void addValues(const std::uint32_t (&weights)[Shape::kKeys / 4], std::uint32_t slice,
                                          float (&outputs)[Shape::kSlice / 2]) {
    const int lane = threadIdx.x % 32;
    const std::uint32_t address = slice + lane % 16 * Shape::kStride + lane / 16 * 16;
#pragma unroll
    for (int piece = 0; piece < Shape::kKeys / 16; ++piece) {
#pragma unroll
        for (int step = 0; step < Shape::kSliceBytes / 32; ++step) {
            std::uint32_t values[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(values[0]), "=r"(values[1]), "=r"(values[2]), "=r"(values[3])
                         : "r"(address + piece * 16 * Shape::kStride + step * 32));
#pragma unroll
            for (int i = 0; i < 4; i += 2) {
                if constexpr (Shape::kFp8) {
                    float* sums = outputs + 16 * step + 4 * i;
                    multiplyAdd<Shape>(sums, weights + 4 * piece, evenBytes<Shape>(values[i]),
                                       evenBytes<Shape>(values[i + 1]));
                    multiplyAdd<Shape>(sums + 4, weights + 4 * piece, oddBytes<Shape>(values[i]),
                                       oddBytes<Shape>(values[i + 1]));
                } else {
                    multiplyAdd<Shape>(outputs + 8 * step + 2 * i, weights + 4 * piece, values[i], values[i + 1]);
                }
            }
        }
    }
}

/// Partial scores of the warps that slice a head. All add them in one order, so they agree on the softmax.
template <typename Shape>
class ScoreExchange {
public:
    __device__ __forceinline__ explicit ScoreExchange(void* room) : room_(static_cast<float4*>(room)) {}

    __device__ __forceinline__ void give(const float (&scores)[Shape::kKeys / 2]) const {
        if constexpr (Shape::kSlices > 1) {
#pragma unroll
            for (int i = 0; i < Shape::kKeys / 2; i += 4) {
                room_[i / 4 * Shape::kThreads + threadIdx.x] = {scores[i], scores[i + 1], scores[i + 2], scores[i + 3]};
            }
        }
    }

    __device__ __forceinline__ void addOthers(float (&scores)[Shape::kKeys / 2]) const {
        static_assert(Shape::kSlices <= 4, "the order of the sum is written out for at most four slices");
        if constexpr (Shape::kSlices > 1) {
#pragma unroll
            for (int i = 0; i < Shape::kKeys / 2; ++i) {
                const auto partial = [&](int other) {
                    const float4 four = room_[i / 4 * Shape::kThreads + (threadIdx.x ^ (32 * other))];
                    return i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
                };
                scores[i] += partial(1);
                if constexpr (Shape::kSlices == 4) {
                    scores[i] += partial(2) + partial(3);
                }
            }
        }
    }

private:
    float4* room_;
};

template <typename Shape>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kSlice <= 64 && Shape::kSlices > 1 ? 2 : 1)
    portableKernel(const __grid_constant__ FlashCall call) {
    extern __shared__ __align__(128) char portableShared[];
    releaseNext();
    const int warp = threadIdx.x / 32;
    const int slice = warp % Shape::kSlices;
    const Item planned = plannedItem(call, blockIdx.x);
    if (warp == 0) {
        prefetchCache(call, planned);
    }
    awaitPrevious();
    const Item item = settled(call, planned);
    if (item.empty(call)) {
        return;
    }
    const int warpRow = item.firstRow + warp / Shape::kSlices * 16;
    const int row = warpRow + threadIdx.x % 32 / 4;
    const bool hasRows = warpRow < item.rows(call);

    std::uint32_t queries[Shape::kSlice / 4];
    loadQueries<Shape>(call, item, row, slice * Shape::kSlice, queries);
    const Work work = workOf(call, item);
    const std::uint32_t ring = sharedAddress(portableShared);
    TileLoader<Shape> loader(ring);
#pragma unroll 1
    for (int ahead = 0; ahead < Shape::kTilesAhead; ++ahead) {
        loader.loadKeys(call, work, ahead, 2 * ahead);
        loader.loadValues(call, 2 * ahead + 1);
    }

    const ScoreExchange<Shape> exchange(portableShared + Shape::kBuffers * Shape::kBufferBytes);
    Softmax softmax(call, work, row);
    float outputs[Shape::kSlice / 2] = {};
    float factors[2];
    int left = Shape::kBuffers - 1;  // the buffer that was used last, and is filled next
    const auto nextSlice = [&] {
        left = left == Shape::kBuffers - 1 ? 0 : left + 1;
        return ring + left * Shape::kBufferBytes + slice * Shape::kSliceBytes;
    };
    const int tiles = work.tiles(Shape::kKeys);
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
        float scores[Shape::kKeys / 2] = {};
        loader.awaitOldest();
        loader.loadKeys(call, work, tile + Shape::kTilesAhead, left);
        const std::uint32_t keys = nextSlice();
        if (hasRows) {
            scoreKeys<Shape>(queries, keys, scores);
            exchange.give(scores);
        }
        loader.awaitOldest();
        loader.loadValues(call, left);
        const std::uint32_t values = nextSlice();
        if (hasRows) {
            exchange.addOthers(scores);
            if (softmax.weigh(scores, tile, factors)) {
                scaleRows(outputs, factors);
            }
            std::uint32_t weights[Shape::kKeys / 4];
            packWeights<Shape::kHalf>(scores, weights);
            addValues<Shape>(weights, values, outputs);
        }
    }
    if (hasRows) {
        softmax.finish(call, item, row, slice == 0, factors);
        storeRows<Shape::kHeadSize, Shape::kFp8, Shape::kHalf>(call, item, row, slice * Shape::kSlice, outputs,
                                                               factors);
    }
    awaitCopies<0>();
}

}  // namespace headcheck::kernels::attention
