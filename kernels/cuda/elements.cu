// Filling, gathering and the bookkeeping of steps.

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/launchers.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda {
namespace {

__device__ void storeElement(const Tensor& tensor, int64_t row, int64_t column, float value) {
    if (tensor.type == DataType::Fp8) {
        tensor.row<uint8_t>(row)[column] = narrowFp8(value);
    } else if (tensor.type == DataType::I32) {
        tensor.row<int32_t>(row)[column] = static_cast<int32_t>(value);
    } else {
        storeNumber(tensor, row, column, value);
    }
}

__global__ void fillRows(const Fill fill) {
    const int64_t row = blockIdx.x;
    for (int64_t column = firstPiece(); column < fill.target.columns; column += pieceStep()) {
        const int64_t index = row * fill.target.columns + column;
        if (fill.rawBits) {
            fill.target.row<uint32_t>(row)[column] = static_cast<uint32_t>(fillBits(fill, index));
        } else {
            storeElement(fill.target, row, column, fillValue(fill, index));
        }
    }
}

__global__ void doNothing(int /*unused*/) {}

__global__ void gatherRows(const Gather gather, bool octets) {
    releaseNext();
    awaitPrevious();
    const Tensor& source = gather.source;
    const Tensor& target = gather.target;
    const int64_t row = blockIdx.x;
    const int64_t from = gather.indices ? int64_t{gather.indices.row<int32_t>()[row]} - gather.firstIndex : row;
    const bool exists = from >= 0 && from < source.rows;
    if (!exists && gather.skipsMissing) {
        return;
    }
    if (octets) {
        for (int64_t column = firstPiece() * 8; column < target.columns; column += pieceStep() * 8) {
            const Octet values = exists ? loadOctet(source, from, column) : Octet{};
            Octet sums = gather.accumulate ? loadOctet(target, row, column) : Octet{};
            for (int index = 0; index < 8; ++index) {
                sums[index] += values[index] * gather.scale;
            }
            storeOctet(target, row, column, sums);
        }
        return;
    }
    const bool integers = source.type == DataType::I32 && target.type == DataType::I32;
    for (int64_t column = firstPiece(); column < target.columns; column += pieceStep()) {
        if (integers && exists && gather.scale == 1 && !gather.accumulate) {
            target.row<int32_t>(row)[column] = source.row<int32_t>(from)[column];
        } else {
            const float value = exists ? loadElement(source, from, column) * gather.scale : 0;
            storeElement(target, row, column, gather.accumulate ? loadElement(target, row, column) + value : value);
        }
    }
}

__global__ void beginRows(const BeginStep step) {
    releaseNext();
    awaitPrevious();
    for (int64_t row = firstPiece(); row < step.lengths.count() * step.rowsPerSequence; row += pieceStep()) {
        beginRow(step, row);
    }
}

__global__ void acceptSequences(const Accept step) {
    awaitPrevious();
    for (int64_t sequence = firstPiece(); sequence < step.lengths.count(); sequence += pieceStep()) {
        acceptSequence(step, sequence);
    }
}

bool holdsOctets(const Tensor& tensor) {
    return (tensor.type == DataType::F32 || tensor.type == DataType::Bf16) && inPiecesOf(8, tensor);
}

}  // namespace

void run(Context& context, const Fill& fill) {
    LaunchShape shape = shapeForRows(fill.target.rows, fill.target.columns);
    shape.overlap = false;
    launch(context, fillRows, shape, fill);
    // Later kernels read weights ahead of their wait, so none may start before this one has ended.
    launch(context, doNothing, {.grid = 1, .block = 1, .overlap = false}, 0);
}

void run(Context& context, const Gather& gather) {
    const bool octets = holdsOctets(gather.source) && holdsOctets(gather.target);
    launch(context, gatherRows, shapeForRows(gather.target.rows, gather.target.columns / (octets ? 8 : 1)), gather,
           octets);
}

void run(Context& context, const BeginStep& step) {
    launch(context, beginRows, shapeForRows(1, step.lengths.count() * step.rowsPerSequence), step);
}

void run(Context& context, const Accept& step) {
    launch(context, acceptSequences, shapeForRows(1, step.lengths.count()), step);
}

}  // namespace headcheck::kernels::cuda
