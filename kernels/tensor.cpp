#include "kernels/tensor.h"

#include <algorithm>

#include "kernels/errors.h"

namespace headcheck::kernels {

Tensor Tensor::sliceRows(int64_t first, int64_t length) const {
    require(first >= 0 && length >= 0 && first + length <= rows, "a slice lies within the tensor's rows");
    return {row<char>(first), type, length, columns, stride};
}

Tensor Tensor::sliceColumns(int64_t first, int64_t length) const {
    require(first >= 0 && length >= 0 && first + length <= columns, "a slice lies within the tensor's columns");
    return {row<char>() + first * sizeOf(type), type, rows, length, stride};
}

Tensor Tensor::reshaped(int64_t newRows, int64_t newColumns) const {
    require(contiguous() && newRows * newColumns <= count(), "a reshaped tensor is contiguous and large enough");
    return {data, type, newRows, newColumns, newColumns};
}

Tensor Buffer::view(DataType type, int64_t rows, int64_t columns, size_t byteOffset) const {
    require(byteOffset + rows * columns * sizeOf(type) <= bytes_, "a view lies within its buffer");
    return {static_cast<char*>(data()) + byteOffset, type, rows, columns, columns};
}

void toFloats(const void* source, DataType type, float* target, int64_t count) {
    switch (type) {
    case DataType::F32:
        std::copy_n(static_cast<const float*>(source), count, target);
        break;
    case DataType::Bf16:
        std::transform(static_cast<const uint16_t*>(source), static_cast<const uint16_t*>(source) + count, target,
                       [](uint16_t bits) { return fromBf16(bits); });
        break;
    case DataType::Fp8:
        std::transform(static_cast<const uint8_t*>(source), static_cast<const uint8_t*>(source) + count, target,
                       [](uint8_t bits) { return fromFp8(bits); });
        break;
    case DataType::I32:
        std::copy_n(static_cast<const int32_t*>(source), count, target);
        break;
    }
}

void fromFloats(const float* source, void* target, DataType type, int64_t count) {
    switch (type) {
    case DataType::F32:
        std::copy_n(source, count, static_cast<float*>(target));
        break;
    case DataType::Bf16:
        std::transform(source, source + count, static_cast<uint16_t*>(target), toBf16);
        break;
    case DataType::Fp8:
        std::transform(source, source + count, static_cast<uint8_t*>(target), toFp8);
        break;
    case DataType::I32:
        std::copy_n(source, count, static_cast<int32_t*>(target));
        break;
    }
}

}  // namespace headcheck::kernels
