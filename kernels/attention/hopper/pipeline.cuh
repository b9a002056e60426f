#pragma once

// How keys and values reach the warpgroups: rings of slots in shared memory, which one warp each fills by TMA.

#include <cstdint>

#include "kernels/attention/cuda/work.cuh"
#include "kernels/attention/hopper/hopper.h"
#include "kernels/cuda/warpgroups.cuh"

namespace headcheck::kernels::attention {

inline constexpr int kSlotBytes = 32 * 1024;

/// Fills the ring's next slot with one piece from each of the first `kPieces` lanes. In a cluster the blocks take turns
/// at the pieces, and each copy lands in both.
template <int kPieces, int kSlots, int kBlocks>
__device__ __forceinline__ void fillSlot(Ring<kSlots, kBlocks>& ring, std::uint32_t slots, const CUtensorMap& map,
                                         int shift, int chunk, int start) {
    const unsigned lane = threadIdx.x % 32;
    const std::uint32_t target = slots + ring.slot() * kSlotBytes + lane * (kSlotBytes / kPieces);
    ring.awaitEmpty();
    if (lane == 0) {
        ring.expectBytes(kSlotBytes);
    }
    __syncwarp();
    if (kBlocks == 1 && lane < kPieces) {
        asm volatile(
            "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%0], [%1, {0, %3, %4, 0, %5}], [%2];" ::"r"(target),
            "l"(&map), "r"(ring.fullBarrier()), "r"(shift), "r"(chunk), "r"(start)
            : "memory");
    } else if (kBlocks > 1 && lane < kPieces && lane % kBlocks == blockIdx.x % kBlocks) {
        asm volatile(
            "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
            " [%0], [%1, {0, %3, %4, 0, %5}], [%2], %6;" ::"r"(target),
            "l"(&map), "r"(ring.fullBarrier()), "r"(shift), "r"(chunk), "r"(start),
            "h"(static_cast<std::uint16_t>((1 << kBlocks) - 1))
            : "memory");
    }
    __syncwarp();
    ring.advance();
}

/// The same item, in a way that lets the compiler keep it in the registers that a warp shares.
__device__ __forceinline__ Item uniform(const Item& item) {
    const auto same = [](int value) { return __shfl_sync(kAllLanes, value, 0); };
    return {same(item.sequence),
            item.kvHead,
            same(item.firstRow),
            item.split,
            {same(item.queries.first), same(item.queries.count)}};
}

/// The last coordinate of a key in the CacheMaps.
__device__ __forceinline__ int startOfKey(const FlashCall& call, const Item& item, int position) {
    const auto chunks = [](std::uint64_t bytes) { return static_cast<int>(bytes / kChunkBytes); };
    return *pageEntry(call, item, position) * chunks(call.byteStrides.page) +
           item.kvHead * chunks(call.byteStrides.head) +
           (position & (call.problem.cache.pageSize - 1)) * chunks(call.byteStrides.token);
}

/// For one warp: all of an item's keys, a tile in `kParts` slots of 256 columns at most. Pieces past the end are asked
/// for out of bounds, which reads nothing.
template <int kKeys, int kParts, typename SlotRing>
__device__ __forceinline__ void streamKeys(const FlashCall& call, const Work& work, const CacheMaps& maps,
                                           SlotRing& ring, std::uint32_t slots) {
    constexpr int kPieces = kKeys / kPieceKeys;
    int position = work.start() + threadIdx.x % kPieces * kPieceKeys;
    for (int left = work.tiles(kKeys); left > 0; --left, position += kKeys) {
        const int start = position < work.keys.end ? startOfKey(call, work, position) : -1;
#pragma unroll
        for (int part = 0; part < kParts; ++part) {
            fillSlot<kPieces>(ring, slots, maps.keys, 0, part * kMostKeyChunks, start);
        }
    }
}

/// The same for its values, a tile in `kParts` slots of fewer keys.
template <int kKeys, int kParts, typename SlotRing>
__device__ __forceinline__ void streamValues(const FlashCall& call, const Work& work, const CacheMaps& maps,
                                             SlotRing& ring, std::uint32_t slots) {
    constexpr int kPieces = kKeys / kParts / kPieceKeys;
    int position = work.start() + threadIdx.x % kPieces * kPieceKeys;
    for (int left = work.tiles(kKeys) * kParts; left > 0; --left, position += kKeys / kParts) {
        const int skipped = position < work.keys.end ? max(0, work.keys.first - position) : kPieceKeys;
        const int count = min(kPieceKeys, work.keys.end - position) - skipped;
        fillSlot<kPieces>(ring, slots, maps.values[(count > 0 ? count : kPieceKeys) - 1], -skipped, 0,
                          count > 0 ? startOfKey(call, work, position + skipped) : -1);
    }
}

/// For a warpgroup: starts to copy 64 rows of queries, from `firstChunk` on, to [chunk][row][64] with wgmma's swizzle.
template <int kHeadSize, int kFirstChunk>
__device__ __forceinline__ void copyQueries(const FlashCall& call, const Item& item, int firstRow,
                                            std::uint32_t target) {
    const unsigned unit = threadIdx.x % 8;
#pragma unroll
    for (int pass = 0; pass < 4; ++pass) {
        const unsigned row = threadIdx.x % kWarpgroup / 32 * 16 + pass * 4 + threadIdx.x % 32 / 8;
        const std::uint16_t* source = queryRow<kHeadSize>(call, item, firstRow + row) + unit * 8;
#pragma unroll
        for (int chunk = kFirstChunk; chunk < kHeadSize / kChunkColumns; ++chunk) {
            copyChunk(target + ((chunk - kFirstChunk) * 64 + row) * 128 + (unit ^ row % 8) * 16,
                      source + chunk * kChunkColumns, true);
        }
    }
}

__device__ __forceinline__ void awaitQueries(int barrier) {
    commitCopies();
    awaitCopies<0>();
    publishShared();
    meetAt(barrier, kWarpgroup);
}

/// Where a lane points ldmatrix or stmatrix for 16 columns of its warp's rows, in [chunk][64 rows][64].
__device__ __forceinline__ std::uint32_t fragmentOffset(int step) {
    const unsigned row = threadIdx.x % kWarpgroup / 32 * 16 + threadIdx.x % 16;
    return (step / 4 * 64 + row) * 128 + ((step % 4 * 2 + threadIdx.x % 32 / 16) ^ row % 8) * 16;
}

/// The upper of this thread's two rows among its warpgroup's 64.
__device__ __forceinline__ int rowInWarpgroup() {
    return threadIdx.x % kWarpgroup / 32 * 16 + threadIdx.x % 32 / 4;
}

}  // namespace headcheck::kernels::attention
