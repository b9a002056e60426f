// Threads share out the weight's rows. A few input rows take dot products straight from the stored weight, each summed
// in the same order however many there are, so a verified draft gets the very logits of plain decoding. Many rows go
// through OpenBLAS, a panel of widened weights at a time.

#include <cblas.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/cpu.h"
#include "kernels/formulas.h"
#include "kernels/packing.h"

#ifdef __x86_64__
#define HEADCHECK_VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HEADCHECK_VECTOR_CLONES
#endif

namespace headcheck::kernels::cpu {
namespace {

using Floats = float __attribute__((vector_size(32)));
using Words = uint32_t __attribute__((vector_size(32)));
constexpr int kLanes = 8;
constexpr int64_t kFewRows = 17;
constexpr int64_t kPanelRows = 128;
constexpr int kRowsAtOnce = 4;

/// Dot products of four neighbouring bf16 rows. In `input`, each 16 columns are the even ones and then the odd ones.
HEADCHECK_VECTOR_CLONES void dotFourRows(const uint16_t* weights, const float* input, int64_t columns, float* sums) {
    Floats evenSums[kRowsAtOnce] = {};
    Floats oddSums[kRowsAtOnce] = {};
    for (int64_t column = 0; column < columns; column += 2 * kLanes) {
        Floats even;
        Floats odd;
        std::memcpy(&even, input + column, sizeof even);
        std::memcpy(&odd, input + column + kLanes, sizeof odd);
        __builtin_prefetch(weights + kRowsAtOnce * (columns + column));
        __builtin_prefetch(weights + kRowsAtOnce * (columns + column) + 32);
#pragma GCC unroll 4
        for (int row = 0; row < kRowsAtOnce; ++row) {
            Words pairs;
            std::memcpy(&pairs, weights + row * columns + column, sizeof pairs);
            evenSums[row] += reinterpret_cast<Floats>(pairs << 16) * even;
            oddSums[row] += reinterpret_cast<Floats>(pairs & 0xffff0000) * odd;
        }
    }
#pragma GCC unroll 4
    for (int row = 0; row < kRowsAtOnce; ++row) {
        const Floats sum = evenSums[row] + oddSums[row];
        sums[row] = ((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7]));
    }
}

/// The input in fp32 and in the weight's stored column order.
std::vector<float> orderedInput(const Tensor& input, const Weight& weight, int64_t columns, bool evenThenOdd) {
    std::vector<float> ordered(input.rows * columns);
    const auto* order = static_cast<const int32_t*>(weight.columnOrder.data());
    for (int64_t row = 0; row < input.rows; ++row) {
        const std::vector<float> values = loadRow(input, row);
        for (int64_t index = 0; index < columns; ++index) {
            const int64_t paired = index / 16 * 16 + index % kLanes * 2 + index / kLanes % 2;
            const int64_t column = order != nullptr ? order[index] : evenThenOdd ? paired : index;
            ordered[row * columns + index] = column >= 0 ? values[column] : 0;
        }
    }
    return ordered;
}

void sumDense(const Tensor& input, const Weight& weight, int64_t expert, float* sums) {
    const int64_t outputs = weight.shape.rows;
    const int64_t columns = weight.shape.columns;
    const std::vector<float> ordered = orderedInput(input, weight, columns, true);
    const auto* weights = weight.dense().row<uint16_t>(expert * outputs);
#pragma omp parallel for if (outputs * columns > kParallelElements)
    for (int64_t first = 0; first < outputs; first += kRowsAtOnce) {
        for (int64_t row = 0; row < input.rows; ++row) {
            dotFourRows(weights + first * columns, &ordered[row * columns], columns, sums + row * outputs + first);
        }
    }
}

void sumWidened(const Tensor& input, const Weight& weight, int64_t expert, float* sums) {
    const int64_t outputs = weight.shape.rows;
    const auto columns = static_cast<int>(layoutOf(weight).columns);
    const auto stride = static_cast<int>(roundUp(columns, kLanes));
    const std::vector<float> ordered = orderedInput(input, weight, columns, false);
    const bool few = input.rows <= kFewRows;
    const int64_t panelRows = few ? 1 : kPanelRows;
#pragma omp parallel if (outputs * columns * ceilDiv(input.rows, kPanelRows) > kParallelElements)
    {
        std::vector<float> panel(panelRows * stride);
#pragma omp for
        for (int64_t first = 0; first < outputs; first += panelRows) {
            const auto count = static_cast<int>(std::min(panelRows, outputs - first));
            for (int row = 0; row < count; ++row) {
                unpackRow(weight, expert, first + row, &panel[row * stride]);
            }
            for (int64_t row = 0; few && row < input.rows; ++row) {
                sums[row * outputs + first] = cblas_sdot(columns, panel.data(), 1, &ordered[row * columns], 1);
            }
            if (!few) {
                cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, static_cast<int>(input.rows), count, columns, 1,
                            ordered.data(), columns, panel.data(), stride, 0, sums + first, static_cast<int>(outputs));
            }
        }
    }
}

}  // namespace

void multiply(const Product& product, int64_t expert) {
    const WeightShape& shape = product.weight->shape;
    const Tensor& output = product.output;
    std::vector<float> sums(output.rows * shape.rows);
    if (shape.format == WeightFormat::Bf16 && output.rows <= kFewRows && shape.columns % (2 * kLanes) == 0 &&
        shape.rows % kRowsAtOnce == 0) {
        sumDense(product.input, *product.weight, expert, sums.data());
    } else {
        sumWidened(product.input, *product.weight, expert, sums.data());
    }
#pragma omp parallel for if (output.rows > 1 && output.count() > kParallelElements)
    for (int64_t row = 0; row < output.rows; ++row) {
        float* values = &sums[row * shape.rows];
        const std::vector<float> factors = product.multiplier ? loadRow(product.multiplier, row) : std::vector<float>();
        for (int64_t column = 0; column < output.columns; ++column) {
            float value = activate(product.activation, values[column] * product.scale);
            value *= product.gated ? values[output.columns + column] : 1;
            values[column] = softCapped(factors.empty() ? value : value * factors[column], product.softCap);
        }
        storeRow(output, row, values);
    }
}

void run(const Product& product) {
    if (!product.weight->shape.fp8Input) {
        multiply(product, 0);
        return;
    }
    const Tensor& input = product.input;
    std::vector<float> rounded;
    for (int64_t row = 0; row < input.rows; ++row) {
        const std::vector<float> values = loadRow(input, row);
        const auto [least, most] = std::ranges::minmax(values);
        const float scale = fp8InputScale(product.weight->shape.inputScale, std::max(-least, most));
        for (const float value : values) {
            rounded.push_back(fromFp8(toFp8(value * (1 / scale))) * scale);
        }
    }
    Product onRounded = product;
    onRounded.input = {rounded.data(), DataType::F32, input.rows, input.columns, input.columns};
    multiply(onRounded, 0);
}

}  // namespace headcheck::kernels::cpu
