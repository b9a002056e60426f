#pragma once

#include <cuda.h>

#include "kernels/attention/flash_call.h"

namespace headcheck::kernels::attention {

/// Rows that share the keys and values which pass through shared memory: one block's, or one cluster's.
inline constexpr int kHopperRows = 128;
/// TMA swizzles rows of 128 bytes, so a head lies in shared memory as chunks of this many columns.
inline constexpr int kChunkColumns = 64;
inline constexpr int kChunkBytes = 2 * kChunkColumns;
/// The most chunks of a key that one copy brings.
inline constexpr int kMostKeyChunks = 4;

/// How TMA reads the pools. One copy brings one piece of 16 keys, so any page size will do. The last coordinate is
/// where the first of those keys starts in its pool, in chunks, so any order of pages, heads and tokens will do too.
struct CacheMaps {
    /// Coordinates (0, 0, first chunk, 0, start) give [2][chunk][8 keys][64].
    CUtensorMap keys;
    /// With map n - 1, coordinates (0, -skipped, 0, 0, start) give [chunk][16 keys][64], of which only the n keys
    /// after the skipped ones are in bounds. The others are zero, which keeps stale slots out of the sums.
    CUtensorMap values[kPieceKeys];
};

/// Head sizes 128 and 256.
void launchPingPong(const FlashCall& call, const CacheMaps& maps, const AttentionDevice& device);
/// Head size 512.
void launchRelay(const FlashCall& call, const CacheMaps& maps, const AttentionDevice& device);

}  // namespace headcheck::kernels::attention
