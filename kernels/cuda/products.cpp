// Few rows are streamed by our own kernel. Many go through cuBLASLt, with a packed weight widened a slab at a time;
// where cuBLASLt is missing or the shapes are odd, they are streamed too, more slowly.

#include "kernels/cuda/products.h"

#include <algorithm>

#include "kernels/cuda/launchers.h"
#include "kernels/cuda/matrix_library.h"

namespace headcheck::kernels::cuda {
namespace {

/// Up to these rows streaming wins. A packed weight has more, since widening it costs several times its reading.
constexpr int64_t kFewDenseRows = 24;
constexpr int64_t kFewPackedRows = 192;
constexpr int64_t kWidenedBytes = 128 << 20;
constexpr int64_t kSumBytes = 384 << 20;

Product withOrderedInput(Context& context, Product product) {
    require(product.input.type == DataType::Bf16, "on a GPU, a product's input is bf16");
    product.input = reorderedInput(context, product.input, *product.weight);
    require(inPiecesOf(8, product.input), "on a GPU, the widths of a model are multiples of 8");
    return product;
}

/// The ups' scales must start a tile of their own.
bool canStream(const Product& product) {
    return !product.gated || layoutOf(*product.weight).slotCount == 0 || product.output.columns % kTileRows == 0;
}

void stream(Context& context, const Product& product, const Routing& routing) {
    require(canStream(product), "on a GPU, the width of a packed MLP is a multiple of 16");
    streamProduct(context, product, routing, chooseTiling(context.facts(), product, routing));
}

void multiplyDense(Context& context, const Product& product, const Tensor& weight) {
    MatrixLibrary& library = context.matrixLibrary();
    if (!product.gated && product.activation == Activation::None && !product.multiplier && product.softCap == 0) {
        library.multiply(product.input, weight, product.output, product.scale);
        return;
    }
    const DataType type = product.output.type;
    const int64_t total = product.input.rows;
    const int64_t step = ceilDiv(total, product.gated ? ceilDiv(total * weight.rows * sizeOf(type), kSumBytes) : 1);
    for (int64_t first = 0; first < total; first += step) {
        const int64_t rows = std::min(step, total - first);
        Product part = product;
        part.output = product.output.sliceRows(first, rows);
        part.multiplier = product.multiplier ? product.multiplier.sliceRows(first, rows) : Tensor();
        Tensor sums = part.output;
        if (product.gated) {
            sums = {context.scratch(Context::Slot::Product, step * weight.rows * sizeOf(type)), type, rows, weight.rows,
                    weight.rows};
        }
        library.multiply(product.input.sliceRows(first, rows), weight, sums, 1);
        finishProduct(context, part, sums);
    }
}

void multiplyWidened(Context& context, const Product& product) {
    const int64_t columns = product.input.columns;
    const int64_t outputs = product.output.columns;
    const int64_t halves = product.gated ? 2 : 1;
    const int64_t step = roundUp(ceilDiv(outputs, ceilDiv(halves * outputs * columns * 2, kWidenedBytes)), 256);
    void* memory = context.scratch(Context::Slot::Widened, halves * std::min(step, outputs) * columns * 2);
    for (int64_t first = 0; first < outputs; first += step) {
        const int64_t count = std::min(step, outputs - first);
        const Tensor slab{memory, DataType::Bf16, halves * count, columns, columns};
        for (int64_t half = 0; half < halves; ++half) {
            widenRows(context, *product.weight, half * outputs + first, slab.sliceRows(half * count, count));
        }
        Product part = product;
        part.output = product.output.sliceColumns(first, count);
        part.multiplier = product.multiplier ? product.multiplier.sliceColumns(first, count) : Tensor();
        multiplyDense(context, part, slab);
    }
}

}  // namespace

void run(Context& context, const Product& product) {
    if (product.input.rows == 0) {
        return;
    }
    const Product ordered = withOrderedInput(context, product);
    const bool dense = product.weight->shape.format == WeightFormat::Bf16;
    const bool few = product.input.rows <= (dense ? kFewDenseRows : kFewPackedRows) && canStream(product);
    if (few || !inPiecesOf(8, product.output) || !inPiecesOf(8, product.multiplier) || !context.matrixLibrary()) {
        stream(context, ordered, {});
    } else if (dense) {
        multiplyDense(context, ordered, product.weight->dense());
    } else {
        multiplyWidened(context, ordered);
    }
}

void multiplyRouted(Context& context, const Product& product, const Routing& routing) {
    const Product ordered = withOrderedInput(context, product);
    if (routing.segmentRows > kMostStreamedTokens) {
        multiplyOnHopper(context, ordered, routing);
    } else {
        stream(context, ordered, routing);
    }
}

}  // namespace headcheck::kernels::cuda
