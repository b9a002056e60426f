#pragma once

// How keys and values reach the warpgroups: rings of slots in shared memory, which one warp each fills by TMA.

#include <cstdint>

#include "kernels/attention/cuda/work.cuh"
#include "kernels/attention/hopper/hopper.h"
#include "kernels/cuda/access.cuh"

namespace headcheck::kernels::attention {

inline constexpr int kWarpgroup = 128;
inline constexpr int kSlotBytes = 32 * 1024;

/// The same in a whole warp, in a way that the compiler can see.
__device__ __forceinline__ int warpIndex() {
    return __shfl_sync(kAllLanes, threadIdx.x / 32, 0);
}

template <int kCount>
__device__ __forceinline__ void growRegisters() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

template <int kCount>
__device__ __forceinline__ void shrinkRegisters() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}

__device__ __forceinline__ void meetAt(int barrier, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

__device__ __forceinline__ void passBy(int barrier, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/// Lets wgmma and TMA see what this thread has written to shared memory.
__device__ __forceinline__ void publishShared() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// Slots that are filled and emptied in turn. Each thread walks the ring with a copy of its own.
template <int kSlots, int kBlocks = 1>
class Ring {
public:
    static constexpr int kBarrierBytes = 16 * kSlots;

    __device__ __forceinline__ explicit Ring(std::uint32_t barriers) : barriers_(barriers) {}

    /// For one thread, before the block or cluster first meets. Each block has `emptiers` warps or threads.
    __device__ __forceinline__ void create(int fillingThreads, int emptiers) const {
        for (int slot = 0; slot < kSlots; ++slot) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; mbarrier.init.shared::cta.b64 [%0 + 8], %2;"
                         :
                         : "r"(barriers_ + 16 * slot), "r"(fillingThreads), "r"(emptiers * kBlocks)
                         : "memory");
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }

    __device__ __forceinline__ int slot() const { return slot_; }
    __device__ __forceinline__ std::uint32_t fullBarrier() const { return barriers_ + 16 * slot_; }
    __device__ __forceinline__ void awaitFull() const { await(fullBarrier(), lap_); }
    __device__ __forceinline__ void awaitEmpty() const { await(fullBarrier() + 8, lap_ ^ 1); }

    __device__ __forceinline__ void expectBytes(int bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(fullBarrier()), "r"(bytes)
                     : "memory");
    }

    __device__ __forceinline__ void markFull() const { arrive(fullBarrier()); }

    /// For each thread, where threads read the slot themselves.
    __device__ __forceinline__ void markRead() const { arrive(fullBarrier() + 8); }

    /// For a whole warp, where only its products read the slot.
    __device__ __forceinline__ void markEmpty() const {
        const unsigned lane = threadIdx.x % 32;
        if (kBlocks == 1 && lane == 0) {
            arrive(fullBarrier() + 8);
        } else if (kBlocks > 1 && lane < kBlocks) {
            asm volatile(
                "{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                "mbarrier.arrive.shared::cluster.b64 _, [there];}" ::"r"(fullBarrier() + 8),
                "r"(lane)
                : "memory");
        }
    }

    __device__ __forceinline__ void advance() {
        lap_ ^= slot_ == kSlots - 1;
        slot_ = slot_ == kSlots - 1 ? 0 : slot_ + 1;
    }

private:
    __device__ __forceinline__ static void arrive(std::uint32_t barrier) {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
    }

    __device__ __forceinline__ static void await(std::uint32_t barrier, int parity) {
        asm volatile(
            "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
            "@!done bra again;}" ::"r"(barrier),
            "r"(parity)
            : "memory");
    }

    std::uint32_t barriers_;
    int slot_ = 0;
    int lap_ = 0;
};

/// Fills the ring's next slot with one piece from each of the first `kPieces` lanes. In a cluster the blocks take turns
/// at the pieces, and each copy lands in both.
template <int kPieces, int kSlots, int kBlocks>
__device__ __forceinline__ void fillSlot(Ring<kSlots, kBlocks>& ring, std::uint32_t slots, const CUtensorMap& map,
                                         int shift, int chunk, int row) {
    const unsigned lane = threadIdx.x % 32;
    const std::uint32_t target = slots + ring.slot() * kSlotBytes + lane * (kSlotBytes / kPieces);
    ring.awaitEmpty();
    if (lane == 0) {
        ring.expectBytes(kSlotBytes);
    }
    __syncwarp();
    if (kBlocks == 1 && lane < kPieces) {
        asm volatile(
            "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%0], [%1, {0, %3, %4, %5}], [%2];" ::"r"(target),
            "l"(&map), "r"(ring.fullBarrier()), "r"(shift), "r"(chunk), "r"(row)
            : "memory");
    } else if (kBlocks > 1 && lane < kPieces && lane % kBlocks == blockIdx.x % kBlocks) {
        asm volatile(
            "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
            " [%0], [%1, {0, %3, %4, %5}], [%2], %6;" ::"r"(target),
            "l"(&map), "r"(ring.fullBarrier()), "r"(shift), "r"(chunk), "r"(row),
            "h"(static_cast<std::uint16_t>((1 << kBlocks) - 1))
            : "memory");
    }
    __syncwarp();
    ring.advance();
}

/// For one warp: all of an item's keys, a tile in `kParts` slots of 256 columns at most. Pieces past the end are asked
/// for out of bounds, which reads nothing.
template <int kKeys, int kParts, typename SlotRing>
__device__ __forceinline__ void streamKeys(const FlashCall& call, const Work& work, const CacheMaps& maps,
                                           SlotRing& ring, std::uint32_t slots) {
    constexpr int kPieces = kKeys / kPieceKeys;
    int position = work.start() + threadIdx.x % kPieces * kPieceKeys;
    for (int left = work.tiles(kKeys); left > 0; --left, position += kKeys) {
        const int row =
            position < work.keys.end ? poolRow(call, work, *pageEntry(call, work, position), position) : -16;
#pragma unroll
        for (int part = 0; part < kParts; ++part) {
            fillSlot<kPieces>(ring, slots, maps.keys, 0, part * kMostKeyChunks, row >> 3);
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
        const int row = poolRow(call, work, *pageEntry(call, work, position), position);
        const int skipped = position < work.keys.end ? max(0, work.keys.first - position) : kPieceKeys;
        const int count = min(kPieceKeys, work.keys.end - position) - skipped;
        fillSlot<kPieces>(ring, slots, maps.values[(count > 0 ? count : kPieceKeys) - 1], -skipped, 0, row + skipped);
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
