// What a library's plain bf16 product needs around it: weights widened before, and the activation after.

#include "kernels/cuda/products.h"
#include "kernels/cuda/unpacking.cuh"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda {
namespace {

template <WeightFormat kFormat>
__global__ void widenChunks(const WeightView weight, int firstRow, const Tensor target) {
    using Format = Unpacker<kFormat>;
    awaitPrevious();
    const PackedLayout& layout = weight.layout;
    const int row = firstRow + blockIdx.x;
    const float rowScale = weight.rowScales[row] * Format::kRowFactor;
    const uint8_t* values = weight.values + row * layout.rowBytes;
    // A thread writes one octet, so that stores coalesce. It moves that part of a chunk to the chunk's start.
#pragma unroll 4
    for (int octet = firstPiece(); octet * 8 < target.columns; octet += pieceStep()) {
        const int slot = layout.slotCount > 0 ? octet * 8 >> (31 - __clz(layout.slotColumns)) : 0;
        const uint8_t* record = weight.records + layout.recordOffset(0, row, slot);
        Format format;
        format.load(record + row % kTileRows * 2, record + kZeroPointsOffset + row % kTileRows, layout.recordBytes);
        if constexpr (kFormat == WeightFormat::Nvfp4) {
            format.scales[0] = octet % 4 < 2 ? format.scales[0] : format.scales[1];
        }
        uint4 chunk{};
        if constexpr (Format::kOctets == 2) {
            const uint2 words = reinterpret_cast<const uint2*>(values)[octet];
            chunk = {words.x, words.y};
        } else {
            const uint4 words = reinterpret_cast<const uint4*>(values)[octet / 4];
            const int shift = octet % 4 * 4;
            chunk = {words.x >> shift, words.y >> shift, words.z >> shift, words.w >> shift};
        }
        Octet wide;
        for (int index = 0; index < 4; ++index) {
            const uint32_t pair = format.pair(chunk, index);
            wide[2 * index] = lowBf16(pair) * rowScale;
            wide[2 * index + 1] = highBf16(pair) * rowScale;
        }
        storeOctet(target, blockIdx.x, octet * 8, wide);
    }
}

__global__ void reorderColumns(const Tensor input, const int32_t* order, const Tensor target) {
    releaseNext();
    awaitPrevious();
    for (int64_t column = firstPiece(); column < target.columns; column += pieceStep()) {
        target.row<uint16_t>(blockIdx.x)[column] =
            order[column] < 0 ? 0 : input.row<uint16_t>(blockIdx.x)[order[column]];
    }
}

__global__ void finishSums(const Product product, const Tensor sums, const Fp8Scales scales) {
    awaitPrevious();
    const int64_t row = gridDim.x - 1 - blockIdx.x;  // The last rows are the likeliest to be in L2 still.
    const int64_t width = product.output.columns;
    constexpr Octet kOnes{{1, 1, 1, 1, 1, 1, 1, 1}};
    for (int64_t column = firstPiece() * 8; column < width; column += pieceStep() * 8) {
        Octet values = loadOctet(sums, row, column);
        Octet ups = product.gated ? loadOctet(sums, row, width + column) : kOnes;
        if (scales.ofInput != nullptr) {
            const Octet gateScales = loadFloats(scales.ofWeight + column);
            const Octet upScales = loadFloats(scales.ofWeight + (product.gated ? width : 0) + column);
            for (int index = 0; index < 8; ++index) {
                values[index] *= gateScales[index] * scales.ofInput[row];
                ups[index] *= product.gated ? upScales[index] * scales.ofInput[row] : 1;
            }
        }
        const Octet factors = product.multiplier ? loadOctet(product.multiplier, row, column) : kOnes;
        for (int index = 0; index < 8; ++index) {
            const float value = activate(product.activation, values[index] * product.scale);
            values[index] = softCapped(value * ups[index] * factors[index], product.softCap);
        }
        storeOctet(product.output, row, column, values);
    }
}

}  // namespace

void widenRows(Context& context, const Weight& weight, int64_t firstRow, const Tensor& target) {
    const WeightFormat format = weight.shape.format;
    launch(context,
           format == WeightFormat::Fp8    ? widenChunks<WeightFormat::Fp8>
           : format == WeightFormat::Int4 ? widenChunks<WeightFormat::Int4>
                                          : widenChunks<WeightFormat::Nvfp4>,
           shapeForRows(target.rows, ceilDiv(target.columns, 32)), WeightView(weight), static_cast<int>(firstRow),
           target);
}

Tensor reorderedInput(Context& context, const Tensor& input, const Weight& weight) {
    const int64_t columns = weight.orderedColumns;
    if (columns == 0) {
        return input;
    }
    const Tensor target{context.scratch(Context::Slot::Reordered, input.rows * columns * sizeOf(DataType::Bf16)),
                        DataType::Bf16, input.rows, columns, columns};
    launch(context, reorderColumns, shapeForRows(input.rows, columns), input,
           static_cast<const int32_t*>(weight.columnOrder.data()), target);
    return target;
}

void finishProduct(Context& context, const Product& product, const Tensor& sums, const Fp8Scales& scales) {
    launch(context, finishSums, shapeForRows(sums.rows, product.output.columns / 8), product, sums, scales);
}

}  // namespace headcheck::kernels::cuda
