#include "kernels/weight.h"

#include <algorithm>
#include <cstring>

#include "kernels/errors.h"

namespace headcheck::kernels {

int64_t HostWeight::groups() const {
    if (format == WeightFormat::Nvfp4) {
        return ceilDiv(columns, 16);
    }
    if (!groupOfColumn.empty()) {
        return std::ssize(scales) / rows;
    }
    return groupSize > 0 ? ceilDiv(columns, groupSize) : 1;
}

const uint8_t* HostWeight::row(int64_t index) const {
    const int64_t bits = format == WeightFormat::Bf16 ? 16 : format == WeightFormat::Fp8 ? 8 : 4;
    return static_cast<const uint8_t*>(data) + index * (rowBytes > 0 ? rowBytes : ceilDiv(columns * bits, 8));
}

void HostWeight::validate() const {
    require(data != nullptr && rows > 0 && columns > 0 && blockRows > 0, "a weight is not empty");
    if (format == WeightFormat::Bf16) {
        return;
    }
    const int64_t count = groups();
    if (format == WeightFormat::Nvfp4) {
        require(std::ssize(fp8Scales) == rows * count, "a weight has a scale for each block of 16");
        return;
    }
    require(std::ssize(scales) == ceilDiv(rows, blockRows) * count, "a weight has a scale for each group");
    require(zeros.empty() || std::ssize(zeros) == rows * count, "a weight has a zero point for each group");
    require(groupOfColumn.empty() || std::ssize(groupOfColumn) == columns, "a weight names each column's group");
    require(std::ranges::all_of(groupOfColumn, [&](int32_t group) { return group >= 0 && group < count; }),
            "a column's group exists");
}

void HostWeight::dequantizeRow(int64_t index, float* values) const {
    const uint8_t* bytes = row(index);
    const int64_t count = groups();
    const int64_t size = groupSize > 0 ? groupSize : columns;
    const auto nibble = [&](int64_t column) { return (bytes[column / 2] >> (column % 2 * 4)) & 15; };
    for (int64_t column = 0; column < columns; ++column) {
        if (format == WeightFormat::Bf16) {
            values[column] = fromBf16(bytes[2 * column] | bytes[2 * column + 1] << 8);
        } else if (format == WeightFormat::Fp8) {
            values[column] = fromFp8(bytes[column]) * scales[index / blockRows * count + column / size];
        } else if (format == WeightFormat::Int4) {
            const int64_t at = index * count + (groupOfColumn.empty() ? column / size : groupOfColumn[column]);
            values[column] = static_cast<float>(nibble(column) - (zeros.empty() ? 8 : zeros[at])) * scales[at];
        } else {
            values[column] = fromFp4(nibble(column)) * fromFp8(fp8Scales[index * count + column / 16]) * globalScale;
        }
    }
}

Tensor Weight::dense() const {
    require(shape.format == WeightFormat::Bf16, "only a bf16 weight is a plain tensor");
    return values.view(DataType::Bf16, shape.experts * shape.rows, shape.columns);
}

Weight Weight::fromDense(const OwnedTensor& tensor) {
    require(tensor.type == DataType::Bf16 && tensor.contiguous() && tensor.data == tensor.buffer.data(),
            "a dense weight is a whole bf16 tensor");
    return {.shape = {.rows = tensor.rows, .columns = tensor.columns}, .values = tensor.buffer};
}

}  // namespace headcheck::kernels
