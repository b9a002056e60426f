#pragma once

// How a call is cut into the work of blocks. For one sequence and KV head, the rows are its queries times the query
// heads that share it, so a tile of rows reads each key once for all of them. When tiles are too few to fill the GPU,
// their keys are split too, and a second kernel merges the partial results.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "kernels/attention.h"
#include "kernels/attention/mask.h"
#include "kernels/numbers.h"

namespace headcheck::kernels::attention {

inline constexpr int kPortableSharedBytes = 99 * 1024;
inline constexpr int kHopperSharedBytes = 227 * 1024;
/// Splits start at multiples of this, which is the smallest page, so such a piece of the cache is contiguous.
inline constexpr int kPieceKeys = 16;
inline constexpr int kMostSplits = 256;
/// Up to this many rows, a call is bound by memory however it multiplies.
inline constexpr int kFewRows = 32;

struct FlashCall {
    AttentionProblem problem;
    AttentionTensors tensors;
    int group = 0;  ///< query heads for each KV head
    int rows = 0;   ///< of one sequence and KV head
    int tileRows = 0;
    int rowTiles = 0;
    int splits = 1;
    int items = 0;  ///< pieces of work: one tile, one split
    /// Take all of one KV head's tiles before the next head's, so that its keys stay in L2.
    bool headByHead = false;
    int pageShift = 0;
    int prefetchKeys = 0;               ///< how many an item fetches into L2 while the kernel ahead still runs
    float scaleLog2 = 0;                ///< takes a product to a power of two
    std::int64_t outputRows = 0;        ///< batch * queries * queryHeads
    std::uint16_t* partials = nullptr;  ///< [splits][outputRows][headSize] in bf16; the output itself for one split
    float* logSums = nullptr;           ///< [splits][outputRows]: log2 of each partial's sum of weights
};

inline std::size_t flashWorkspaceBytes(const AttentionDevice& device) {
    return static_cast<std::size_t>(device.multiprocessors) * 264 * 1024;
}

/// The split count that ends soonest, when `atOnce` items run together.
inline int chooseSplits(std::int64_t tiles, int keys, int atOnce, int most) {
    constexpr int kStartInKeys = 96;  // what starting and ending an item costs
    int best = 1;
    std::int64_t soonest = ceilDiv(tiles, atOnce) * (keys + kStartInKeys);
    for (int splits = 2; splits <= most && splits * tiles <= 4 * atOnce && splits * 2 * kPieceKeys <= keys; ++splits) {
        const std::int64_t time = ceilDiv(tiles * splits, atOnce) * (keys / splits + kStartInKeys) + kStartInKeys;
        if (time < soonest) {
            soonest = time;
            best = splits;
        }
    }
    return best;
}

inline FlashCall planFlashCall(const AttentionProblem& problem, const AttentionTensors& tensors,
                               const AttentionDevice& device, int tileRows, int atOnce) {
    FlashCall call{.problem = problem, .tensors = tensors, .tileRows = tileRows};
    call.group = problem.queryHeads / problem.kvHeads;
    call.rows = problem.queries * call.group;
    call.rowTiles = static_cast<int>(ceilDiv(call.rows, tileRows));
    call.outputRows = std::int64_t{problem.batch} * problem.queries * problem.queryHeads;
    call.pageShift = std::countr_zero(static_cast<unsigned>(problem.cache.pageSize));
    call.scaleLog2 = problem.scale * tensors.keyScale * std::numbers::log2e_v<float>;

    const int tiles = problem.batch * problem.kvHeads * call.rowTiles;
    const int keys = mostKeysSeen(problem, std::min(problem.queries, static_cast<int>(ceilDiv(tileRows, call.group))));
    const std::int64_t roomFor = flashWorkspaceBytes(device) / (call.outputRows * (problem.headSize * 2 + 4));
    call.splits = chooseSplits(tiles, keys, atOnce, static_cast<int>(std::min<std::int64_t>(roomFor, kMostSplits)));
    call.items = tiles * call.splits;
    call.headByHead = call.rowTiles >= 2 * atOnce;
    call.partials = static_cast<std::uint16_t*>(call.splits > 1 ? tensors.workspace : tensors.output);
    if (call.splits > 1) {
        call.logSums = reinterpret_cast<float*>(call.partials + call.splits * call.outputRows * problem.headSize);
    }
    if (call.items <= atOnce) {
        constexpr int kPrefetchBytes = 64 * 1024;  // for each multiprocessor: what arrives while a short kernel runs
        const int keyBytes = 2 * problem.headSize * bytesOf(problem.cache.type);
        call.prefetchKeys = kPrefetchBytes / keyBytes * device.multiprocessors / atOnce;
    }
    return call;
}

}  // namespace headcheck::kernels::attention
