// Logits that leave tokens out. For ClusteredHead, a warp finds one cluster's rank by counting those that beat it; then
// a block for each chosen cluster scores its tokens, a warp at a time.

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/launchers.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda {
namespace {

constexpr int kWarpsPerBlock = 32;

__global__ void rankClusters(const ClusteredHead head, int* chosen) {
    releaseNext();
    awaitPrevious();
    for (int64_t token = firstPiece(); token < head.logits.columns; token += pieceStep()) {
        head.logits.row<float>(blockIdx.x)[token] = -INFINITY;
    }
    const auto cluster = static_cast<int>(firstPiece() / kWarp);
    const auto clusters = static_cast<int>(head.clusterScores.columns);
    if (cluster >= clusters) {
        return;
    }
    int rank = 0;
    for (int other = threadIdx.x % kWarp; other < clusters; other += kWarp) {
        rank += outranks(head.clusterScores.row<float>(blockIdx.x), other, cluster) ? 1 : 0;
    }
    rank = reduceWarp(rank, Plus());
    if (rank < head.chosenClusters && threadIdx.x % kWarp == 0) {
        chosen[blockIdx.x * head.chosenClusters + rank] = cluster;
    }
}

__global__ void scoreClusters(const ClusteredHead head, const int* chosen, int size) {
    releaseNext();
    awaitPrevious();
    const int32_t* tokens = head.tokensByCluster.row<int32_t>() + chosen[blockIdx.x * gridDim.y + blockIdx.y] * size;
    for (int member = threadIdx.x / kWarp; member < size; member += kWarpsPerBlock) {
        float sum = 0;
        for (int column = threadIdx.x % kWarp * 8; column < head.input.columns; column += kWarp * 8) {
            const Octet input = loadOctet(head.input, blockIdx.x, column);
            const Octet weights = loadOctet(head.weight, tokens[member], column);
            for (int index = 0; index < 8; ++index) {
                sum += input[index] * weights[index];
            }
        }
        sum = reduceWarp(sum, Plus());
        if (threadIdx.x % kWarp == 0) {
            head.logits.row<float>(blockIdx.x)[tokens[member]] = sum;
        }
    }
}

__global__ void suppressColumns(const Suppress suppress) {
    releaseNext();
    awaitPrevious();
    for (int64_t index = firstPiece(); index < suppress.columns.count(); index += pieceStep()) {
        if (const int32_t column = suppress.columns.row<int32_t>()[index];
            column >= 0 && column < suppress.logits.columns) {
            suppress.logits.row<float>(blockIdx.x)[column] = -INFINITY;
        }
    }
}

}  // namespace

void run(Context& context, const ClusteredHead& head) {
    require(inPiecesOf(8, head.input) && inPiecesOf(8, head.weight),
            "on a GPU, the widths of a model are multiples of 8");
    const int64_t rows = head.input.rows;
    const int64_t clusters = head.clusterScores.columns;
    auto* chosen =
        static_cast<int*>(context.scratch(Context::Slot::Sampling, rows * head.chosenClusters * sizeof(int)));
    launch(context, rankClusters, {dim3(rows, ceilDiv(clusters, kWarpsPerBlock)), kWarpsPerBlock * kWarp}, head,
           chosen);
    launch(context, scoreClusters, {dim3(rows, head.chosenClusters), kWarpsPerBlock * kWarp}, head, chosen,
           static_cast<int>(head.weight.rows / clusters));
}

void run(Context& context, const Suppress& suppress) {
    launch(context, suppressColumns, shapeForRows(suppress.logits.rows, suppress.columns.count()), suppress);
}

}  // namespace headcheck::kernels::cuda
