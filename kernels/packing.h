#pragma once

// How every device stores a packed weight: value * group scale * row scale.
//
// - `values` is row-major, with rows padded to a multiple of 128 columns. In 4-bit formats, word w of each 16 bytes
//   holds their pairs of columns w, w + 4, w + 8 and w + 12, which is what lane w of four gives the tensor cores. The
//   even columns are in the word's low half and the odd ones in its high half, so one mask takes out a pair.
// - `groupScales` holds a record for each tile of 16 rows and each slot of 32, 64 or 128 columns, slot after slot: 16
//   two-byte scales, then 16 zero points if there are any. A scale is a half of at most 1, or NVFP4's two FP8 bytes.
//   FP8 with one scale a row has no records.
// - `rowScales` is F32.
// - `columnOrder`, where a slot would otherwise mix groups, names the input column of each stored one; -1 is padding.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/weight.h"

namespace headcheck::kernels {

constexpr int kTileRows = 16;
constexpr int kZeroPointsOffset = 2 * kTileRows;  ///< In a record.

struct PackedLayout {
    int64_t columns = 0;  ///< As stored, without the rows' padding.
    int64_t rowBytes = 0;
    int slotColumns = 0;  ///< 0 without records.
    int recordBytes = 0;
    int64_t slotCount = 0;
    int64_t rowTiles = 0;  ///< Of one expert.

    HEADCHECK_ANYWHERE int64_t recordOffset(int64_t expert, int64_t row, int64_t slot) const {
        return ((expert * rowTiles + row / kTileRows) * slotCount + slot) * recordBytes;
    }
};

PackedLayout layoutOf(const WeightShape& shape, int64_t orderedColumns = 0);

inline PackedLayout layoutOf(const Weight& weight) {
    return layoutOf(weight.shape, weight.orderedColumns);
}

/// How some parts will be stored together.
struct PackingPlan {
    WeightShape shape;
    std::vector<int32_t> columnOrder;
};

PackingPlan planPacking(std::span<const HostWeight> parts, int64_t experts);

/// Packs one row of a part. `records` are those of the tile that the row goes into, as its `tileRow`-th. Returns the
/// row's scale.
float packRow(const PackingPlan& plan, const HostWeight& part, int64_t row, uint8_t* values, uint8_t* records,
              int tileRow);

/// A row of a weight in host memory, in stored column order. `values` has room for the row's padding.
void unpackRow(const Weight& weight, int64_t expert, int64_t row, float* values);

}  // namespace headcheck::kernels
