// Filling, gathering and the bookkeeping of steps.

#include <cstring>

#include "kernels/cpu/cpu.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cpu {

void run(const Fill& fill) {
    const Tensor& target = fill.target;
#pragma omp parallel for if (target.count() > kParallelElements)
    for (int64_t row = 0; row < target.rows; ++row) {
        const int64_t first = row * target.columns;
        if (fill.rawBits) {
            for (int64_t column = 0; column < target.columns; ++column) {
                target.row<uint32_t>(row)[column] = static_cast<uint32_t>(fillBits(fill, first + column));
            }
            continue;
        }
        std::vector<float> values(target.columns);
        for (int64_t column = 0; column < target.columns; ++column) {
            values[column] = fillValue(fill, first + column);
        }
        storeRow(target, row, values.data());
    }
}

void run(const Gather& gather) {
    const Tensor& target = gather.target;
    const bool verbatim = gather.source.type == target.type && gather.scale == 1 && !gather.accumulate;
    for (int64_t row = 0; row < target.rows; ++row) {
        const int64_t from = gather.indices ? int64_t{gather.indices.row<int32_t>()[row]} - gather.firstIndex : row;
        const bool exists = from >= 0 && from < gather.source.rows;
        if (!exists && gather.skipsMissing) {
            continue;
        }
        if (verbatim && exists) {
            std::memmove(target.row<char>(row), gather.source.row<char>(from), target.columns * sizeOf(target.type));
            continue;
        }
        std::vector<float> values = gather.accumulate ? loadRow(target, row) : std::vector<float>(target.columns);
        const std::vector<float> source = exists ? loadRow(gather.source, from) : std::vector<float>();
        for (size_t column = 0; column < source.size(); ++column) {
            values[column] += source[column] * gather.scale;
        }
        storeRow(target, row, values.data());
    }
}

void run(const BeginStep& step) {
    for (int64_t row = 0; row < step.lengths.count() * step.rowsPerSequence; ++row) {
        beginRow(step, row);
    }
}

void run(const Accept& step) {
    for (int64_t sequence = 0; sequence < step.lengths.count(); ++sequence) {
        acceptSequence(step, sequence);
    }
}

}  // namespace headcheck::kernels::cpu
