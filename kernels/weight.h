#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/tensor.h"

namespace headcheck::kernels {

enum class WeightFormat { Bf16, Fp8, Int4, Nvfp4 };

/// A matrix of `rows` outputs by `columns` inputs in host memory, in the one layout that each format has here.
///
/// | Format | `data`                                | Value                                                       |
/// |--------|---------------------------------------|-------------------------------------------------------------|
/// | Bf16   | two bytes a column                    | as stored                                                   |
/// | Fp8    | e4m3fn                                | stored * scales[row / blockRows][group]                     |
/// | Int4   | unsigned, even column in the low bits | (stored - zeros[row][group]) * scales[row][group]           |
/// | Nvfp4  | e2m1, even column in the low bits     | stored * fp8Scales[row][column / 16] * globalScale          |
struct HostWeight {
    WeightFormat format = WeightFormat::Bf16;
    int64_t rows = 0;
    int64_t columns = 0;
    const void* data = nullptr;  ///< Needs no alignment, so it can point into a mapped file.
    int64_t rowBytes = 0;        ///< From one row of `data` to the next; 0 if they follow each other.
    int64_t groupSize = 0;       ///< Columns that share a scale; 0 for all. Ignored by Bf16 and Nvfp4.
    int64_t blockRows = 1;       ///< Fp8 only.
    std::span<const float> scales;
    std::span<const uint8_t> zeros;          ///< 0 to 16; empty means 8.
    std::span<const int32_t> groupOfColumn;  ///< Int4 in activation order (g_idx); empty means column / groupSize.
    std::span<const uint8_t> fp8Scales;
    float globalScale = 1;

    /// Scales in each row.
    int64_t groups() const;
    const uint8_t* row(int64_t index) const;
    /// Throws std::invalid_argument unless the sizes agree.
    void validate() const;
    void dequantizeRow(int64_t index, float* values) const;
};

/// All that decides a weight's size on a device.
struct WeightShape {
    WeightFormat format = WeightFormat::Bf16;
    int64_t rows = 0;  ///< Of one expert.
    int64_t columns = 0;
    int64_t experts = 1;
    int64_t groupSize = 0;
    bool zeroPoints = false;
    /// For Fp8 without groups: a product rounds each row of its input to FP8, where the device can multiply that.
    bool fp8Input = false;
    float inputScale = 0;  ///< Of that FP8; 0 takes each row's largest value to 448.
};

/// A matrix, or one for each expert, in a device's memory; packing.h has the layout.
struct Weight {
    WeightShape shape;
    Buffer values;
    Buffer groupScales;
    Buffer rowScales;
    Buffer columnOrder;
    int64_t orderedColumns = 0;  ///< Entries of `columnOrder`.

    explicit operator bool() const { return values.data() != nullptr; }
    size_t bytes() const { return values.bytes() + groupScales.bytes() + rowScales.bytes() + columnOrder.bytes(); }
    /// A Bf16 weight is a plain tensor on every device, so an embedding and the head tied to it share their memory.
    Tensor dense() const;
    /// The reverse: `tensor` must be contiguous and Bf16.
    static Weight fromDense(const OwnedTensor& tensor);
};

}  // namespace headcheck::kernels
