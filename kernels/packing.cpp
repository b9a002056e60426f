#include "kernels/packing.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/errors.h"

namespace headcheck::kernels {
namespace {

constexpr int kLargestSlot = 128;
constexpr int kSmallestSlot = 32;

int64_t groupAt(const HostWeight& part, int64_t column) {
    if (!part.groupOfColumn.empty()) {
        return part.groupOfColumn[column];
    }
    return part.groupSize > 0 ? column / part.groupSize : 0;
}

bool shareLayout(const HostWeight& first, const HostWeight& second) {
    return first.format == second.format && first.groupSize == second.groupSize &&
           std::ranges::equal(first.groupOfColumn, second.groupOfColumn);
}

/// The widest slot that never mixes groups, or 0.
int widestSlot(const HostWeight& part, const std::vector<int32_t>& order) {
    int slot = kLargestSlot;
    const int64_t count = order.empty() ? part.columns : std::ssize(order);
    int64_t previous = 0;
    for (int64_t index = 0; index < count; ++index) {
        const int64_t column = order.empty() ? index : order[index];
        const int64_t group = column < 0 ? previous : groupAt(part, column);
        while (group != previous && index % slot != 0) {
            slot /= 2;
        }
        previous = group;
    }
    return slot >= kSmallestSlot ? slot : 0;
}

std::vector<int32_t> orderByGroup(const HostWeight& part) {
    std::vector<std::vector<int32_t>> groups(part.groups());
    for (int32_t column = 0; column < part.columns; ++column) {
        groups[groupAt(part, column)].push_back(column);
    }
    std::vector<int32_t> order;
    for (const std::vector<int32_t>& group : groups) {
        order.insert(order.end(), group.begin(), group.end());
        order.resize(roundUp(std::ssize(order), kSmallestSlot), -1);
    }
    return order;
}

/// Nibbles 0 to 7 become 0, 2, 4, 6, 1, 3, 5, 7.
uint32_t separateNibbles(uint32_t word) {
    uint32_t swapped = (word ^ (word >> 4)) & 0x00f000f0;
    word ^= swapped ^ (swapped << 4);
    swapped = (word ^ (word >> 8)) & 0x0000ff00;
    return word ^ swapped ^ (swapped << 8);
}

void packValues(const PackingPlan& plan, const HostWeight& part, int64_t row, uint8_t* values, int64_t rowBytes) {
    const bool nibbles = part.format != WeightFormat::Fp8;
    const uint8_t* source = part.row(row);
    std::memset(values, 0, rowBytes);
    if (plan.columnOrder.empty()) {
        std::memcpy(values, source, nibbles ? ceilDiv(part.columns, 2) : part.columns);
    }
    for (size_t index = 0; index < plan.columnOrder.size(); ++index) {
        const int32_t column = plan.columnOrder[index];
        if (column >= 0 && nibbles) {
            values[index / 2] |= ((source[column / 2] >> (column % 2 * 4)) & 15) << (index % 2 * 4);
        } else if (column >= 0) {
            values[index] = source[column];
        }
    }
    if (nibbles) {
        for (uint8_t* chunk = values; chunk < values + rowBytes; chunk += 16) {
            for (const auto& [one, other] : {std::pair{1, 4}, {2, 8}, {3, 12}, {6, 9}, {7, 13}, {11, 14}}) {
                std::swap(chunk[one], chunk[other]);
            }
        }
        auto* words = reinterpret_cast<uint32_t*>(values);
#pragma omp simd
        for (int64_t index = 0; index < rowBytes / 4; ++index) {
            words[index] = separateNibbles(words[index]);
        }
    }
}

void widenRow(const HostWeight& part, int64_t row, uint8_t* values) {
    if (part.format == WeightFormat::Bf16) {
        std::memcpy(values, part.row(row), part.columns * 2);
        return;
    }
    std::vector<float> wide(part.columns);
    part.dequantizeRow(row, wide.data());
    fromFloats(wide.data(), values, DataType::Bf16, part.columns);
}

/// A power of two, so that scales which were halves or bf16 in their file stay exact.
float rowScaleOf(std::span<const float> scales) {
    float largest = 0;
    for (const float scale : scales) {
        largest = std::isfinite(scale) ? std::max(largest, std::abs(scale)) : INFINITY;
    }
    return largest > 0 && std::isfinite(largest) ? std::ldexp(2.0F, std::ilogb(largest)) : largest;
}

}  // namespace

PackedLayout layoutOf(const WeightShape& shape, int64_t orderedColumns) {
    PackedLayout layout{.columns = orderedColumns > 0 ? orderedColumns : shape.columns,
                        .rowTiles = ceilDiv(shape.rows, kTileRows)};
    if (shape.format == WeightFormat::Bf16) {
        layout.rowBytes = layout.columns * 2;
        return layout;
    }
    const int64_t padded = roundUp(layout.columns, kLargestSlot);
    layout.rowBytes = shape.format == WeightFormat::Fp8 ? padded : padded / 2;
    if (shape.format == WeightFormat::Fp8 && shape.groupSize <= 0) {
        return layout;
    }
    layout.slotColumns = shape.format == WeightFormat::Nvfp4 ? kSmallestSlot : kLargestSlot;
    while (layout.slotColumns > kSmallestSlot && shape.groupSize > 0 && shape.groupSize % layout.slotColumns != 0) {
        layout.slotColumns /= 2;
    }
    layout.slotCount = padded / layout.slotColumns;
    layout.recordBytes = kZeroPointsOffset + (shape.format == WeightFormat::Int4 && shape.zeroPoints ? kTileRows : 0);
    return layout;
}

PackingPlan planPacking(std::span<const HostWeight> parts, int64_t experts) {
    require(!parts.empty() && experts > 0, "a weight has parts");
    const HostWeight& first = parts.front();
    PackingPlan plan{.shape = {.format = first.format, .columns = first.columns, .experts = experts}};
    for (const HostWeight& part : parts) {
        part.validate();
        require(part.columns == first.columns, "a weight's parts are equally wide");
        plan.shape.rows += part.rows;
        plan.shape.zeroPoints |= std::ranges::any_of(part.zeros, [](uint8_t zero) { return zero != 8; });
        if (!shareLayout(first, part)) {
            plan.shape.format = WeightFormat::Bf16;
        }
    }
    require(plan.shape.rows % experts == 0, "experts have equally many rows");
    plan.shape.rows /= experts;
    if (plan.shape.format == WeightFormat::Int4 || (plan.shape.format == WeightFormat::Fp8 && first.groups() > 1)) {
        if (widestSlot(first, {}) == 0) {
            plan.columnOrder = orderByGroup(first);
        }
        plan.shape.groupSize = widestSlot(first, plan.columnOrder);
    }
    return plan;
}

float packRow(const PackingPlan& plan, const HostWeight& part, int64_t row, uint8_t* values, uint8_t* records,
              int tileRow) {
    if (plan.shape.format == WeightFormat::Bf16) {
        widenRow(part, row, values);
        return 1;
    }
    const PackedLayout layout = layoutOf(plan.shape, std::ssize(plan.columnOrder));
    packValues(plan, part, row, values, layout.rowBytes);
    const int64_t groups = part.groups();
    if (part.format == WeightFormat::Nvfp4) {
        for (int64_t block = 0; block < groups; ++block) {
            records[block / 2 * layout.recordBytes + 2 * tileRow + block % 2] = part.fp8Scales[row * groups + block];
        }
        return part.globalScale;
    }
    const std::span<const float> scales = part.scales.subspan(row / part.blockRows * groups, groups);
    if (layout.slotCount == 0) {
        return scales[0];
    }
    const float rowScale = rowScaleOf(scales);
    for (int64_t first = 0; first < layout.columns; first += layout.slotColumns, records += layout.recordBytes) {
        const int64_t group = groupAt(part, plan.columnOrder.empty() ? first : plan.columnOrder[first]);
        const uint16_t scale = std::isnormal(rowScale) ? toHalf(scales[group] / rowScale) : 0;
        std::memcpy(records + 2 * tileRow, &scale, sizeof scale);
        if (layout.recordBytes > kZeroPointsOffset) {
            records[kZeroPointsOffset + tileRow] = part.zeros.empty() ? 8 : part.zeros[row * groups + group];
        }
    }
    return rowScale;
}

void unpackRow(const Weight& weight, int64_t expert, int64_t row, float* values) {
    const WeightFormat format = weight.shape.format;
    const PackedLayout layout = layoutOf(weight);
    const int64_t index = expert * weight.shape.rows + row;
    const uint8_t* stored = static_cast<const uint8_t*>(weight.values.data()) + index * layout.rowBytes;
    if (format == WeightFormat::Bf16) {
        toFloats(stored, DataType::Bf16, values, layout.columns);
        return;
    }
    const float rowScale = static_cast<const float*>(weight.rowScales.data())[index];
    const int tileRow = static_cast<int>(row % kTileRows);
    for (int64_t first = 0; first < layout.columns; first += 8) {
        float scale = rowScale;
        int zero = 8;
        if (layout.slotCount > 0) {
            const uint8_t* record = static_cast<const uint8_t*>(weight.groupScales.data()) +
                                    layout.recordOffset(expert, row, first / layout.slotColumns);
            scale *= format == WeightFormat::Nvfp4 ? fromFp8(record[2 * tileRow + first / 16 % 2])
                                                   : fromHalf(record[2 * tileRow] | record[2 * tileRow + 1] << 8);
            zero = layout.recordBytes > kZeroPointsOffset ? record[kZeroPointsOffset + tileRow] : zero;
        }
        for (int offset = 0; offset < 8; ++offset) {
            if (format == WeightFormat::Fp8) {
                values[first + offset] = fromFp8(stored[first + offset]) * scale;
                continue;
            }
            const uint32_t word = reinterpret_cast<const uint32_t*>(stored)[first / 32 * 4 + offset / 2];
            const int nibble = static_cast<int>(word >> (first / 8 % 4 * 4 + offset % 2 * 16)) & 15;
            values[first + offset] =
                (format == WeightFormat::Int4 ? static_cast<float>(nibble - zero) : fromFp4(nibble)) * scale;
        }
    }
}

}  // namespace headcheck::kernels
