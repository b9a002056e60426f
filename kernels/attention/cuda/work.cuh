#pragma once

// One item of a FlashCall, as the block that takes it sees it.

#include <cstdint>

#include "kernels/attention/flash_call.h"
#include "kernels/attention/mask.h"
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/launch.cuh"

namespace headcheck::kernels::attention {

using namespace cuda;

struct Item {
    int sequence;
    int kvHead;
    int firstRow;
    int split;
};

/// Later rows come first: they see the most keys.
__device__ __forceinline__ Item itemAt(const FlashCall& call, unsigned index) {
    const unsigned heads = call.problem.batch * call.problem.kvHeads;
    const unsigned tile = index / call.splits;
    const unsigned head = call.headByHead ? tile / call.rowTiles : tile % heads;
    const unsigned fromEnd = call.headByHead ? tile % call.rowTiles : tile / heads;
    return {static_cast<int>(head / call.problem.kvHeads), static_cast<int>(head % call.problem.kvHeads),
            static_cast<int>((call.rowTiles - 1 - fromEnd) * call.tileRows), static_cast<int>(index % call.splits)};
}

struct Work : Item {
    int length;
    KeyRange keys;  ///< Each is seen by some row, so it has been written. Those around may hold anything.

    __device__ int start() const { return keys.first & -kPieceKeys; }
    __device__ int tiles(unsigned tileKeys) const {
        return keys.end > keys.first ? (keys.end - start() + tileKeys - 1) / tileKeys : 0;
    }
};

/// Rows past the last repeat it, and are not stored.
__device__ __forceinline__ unsigned realRow(const FlashCall& call, int row) {
    return min(row, call.rows - 1);
}

__device__ __forceinline__ KeyRange keysOfRow(const FlashCall& call, const Work& work, int row) {
    return visibleKeys(call.problem, call.tensors, work.sequence, work.length, realRow(call, row) / call.group);
}

__device__ __forceinline__ Work workOf(const FlashCall& call, const Item& item) {
    Work work{item, __ldcg(call.tensors.lengths + item.sequence), {}};
    work.keys = {keysOfRow(call, work, item.firstRow).first,
                 keysOfRow(call, work, item.firstRow + call.tileRows - 1).end};
    if (call.splits > 1) {
        const int start = work.start();
        const unsigned pieces = work.tiles(kPieceKeys);
        work.keys.first =
            max(work.keys.first, start + static_cast<int>(pieces * item.split / call.splits) * kPieceKeys);
        work.keys.end =
            min(work.keys.end, start + static_cast<int>(pieces * (item.split + 1) / call.splits) * kPieceKeys);
    }
    return work;
}

__device__ __forceinline__ const std::int32_t* pageEntry(const FlashCall& call, const Item& item, unsigned position) {
    const unsigned pages = call.problem.cache.pagesPerSequence;
    return call.tensors.pageTable + (item.sequence * pages + (position >> call.pageShift) % pages);
}

/// The index of a key's vector among all those of a pool.
__device__ __forceinline__ int poolRow(const FlashCall& call, const Item& item, int page, int position) {
    return ((page * call.problem.kvHeads + item.kvHead) << call.pageShift) +
           (position & (call.problem.cache.pageSize - 1));
}

template <int kHeadSize>
__device__ __forceinline__ const std::uint16_t* queryRow(const FlashCall& call, const Item& item, int row) {
    const unsigned real = realRow(call, row);
    const int token = item.sequence * call.problem.queries + real / call.group;
    return static_cast<const std::uint16_t*>(call.tensors.query) + token * call.tensors.queryStride +
           (item.kvHead * call.group + real % call.group) * kHeadSize;
}

/// For one warp, before awaitPrevious(): starts the first keys and values on their way to L2. The length and the pages
/// may be out of date, which costs only the gain.
__device__ __forceinline__ void prefetchCache(const FlashCall& call, const Item& item) {
#if __CUDA_ARCH__ >= 900
    if (call.prefetchKeys == 0 || call.problem.mask.imageBlocks) {
        return;
    }
    const Work work = workOf(call, item);
    const int rowBytes = call.problem.headSize * bytesOf(call.problem.cache.type);
    const int end = min(work.keys.end, work.start() + call.prefetchKeys);
    for (int position = work.start() + threadIdx.x % 32 * kPieceKeys; position < end; position += 32 * kPieceKeys) {
        const unsigned page = __ldcg(pageEntry(call, item, position));
        if (page < call.problem.cache.poolPages) {
            const std::int64_t offset = std::int64_t{poolRow(call, item, page, position)} * rowBytes;
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %2; cp.async.bulk.prefetch.L2.global [%1], %2;"
                         :
                         : "l"(static_cast<const char*>(call.tensors.keys) + offset),
                           "l"(static_cast<const char*>(call.tensors.values) + offset), "r"(kPieceKeys * rowBytes));
        }
    }
#endif
}

}  // namespace headcheck::kernels::attention
