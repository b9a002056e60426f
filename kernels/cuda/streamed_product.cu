// The product of few rows, whose time is that of reading the weight once.
//
// A block streams some weight rows and the matching input columns through a ring of stages in shared memory. Warps, and
// then blocks, that shared out the columns add up their sums in a fixed order. The ring fills with weights while the
// kernel ahead still runs, which keeps the memory busy between launches.

#include <bit>

#include "kernels/cuda/streamed_stage.cuh"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda {
namespace {

using namespace streamed;

/// Leaves the whole sums of a token in the first places of its row of `sums`; false if another block will have them.
__device__ __forceinline__ bool gatherSums(const Streamed& job, float* sums, int tokens) {
    const int rowsLog = 5 + job.stage.rowWarpsLog;
    const int tile = blockIdx.y * gridDim.x + blockIdx.x;
    const int splitStride = job.tiling.tokens << rowsLog;
    float* partials = job.partials + int64_t{tile} * gridDim.z * splitStride;
    const auto place = [&](int at) { return sums + (at >> rowsLog) * kSumStride + (at & ((1 << rowsLog) - 1)); };
    for (int at = threadIdx.x; at < tokens << rowsLog && (1 << rowsLog < kThreads || gridDim.z > 1); at += kThreads) {
        float sum = 0;
        for (int part = 0; part < kThreads; part += 1 << rowsLog) {
            sum += place(at)[part];
        }
        *(gridDim.z > 1 ? partials + blockIdx.z * splitStride + at : place(at)) = sum;
    }
    __syncthreads();
    if (gridDim.z == 1) {
        return true;
    }
    unsigned arrived = 0;
    if (threadIdx.x == 0) {
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(arrived)
                     : "l"(job.arrivals + tile), "r"(gridDim.z - 1)
                     : "memory");
    }
    if (__syncthreads_or(arrived == gridDim.z - 1) == 0) {
        return false;
    }
    for (int at = threadIdx.x * 4; at < tokens << rowsLog; at += kThreads * 4) {
        float4 sum{};
#pragma unroll 4
        for (int split = 0; split < gridDim.z; ++split) {
            const float4 part = __ldcg(reinterpret_cast<const float4*>(partials + split * splitStride + at));
            sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
        }
        *reinterpret_cast<float4*>(place(at)) = sum;
    }
    __syncthreads();
    return true;
}

__device__ __forceinline__ void writeOutput(const Streamed& job, const float* sums, const float* rowScales,
                                            Segment segment) {
    const Product& product = job.product;
    const int widthLog = (product.gated ? 4 : 5) + job.stage.rowWarpsLog;
    const int offset = threadIdx.x & ((1 << widthLog) - 1);
    const int column = (blockIdx.y << widthLog) + offset;
    const int row = product.gated ? offset / kTileRows * kWarp + offset % kTileRows : offset;
    if (column >= product.output.columns) {
        return;
    }
    const float scale = rowScales[row] * product.scale;
    for (int token = threadIdx.x >> widthLog; token < segment.count; token += kThreads >> widthLog) {
        float value = activate(product.activation, sums[token * kSumStride + row] * scale);
        if (product.gated) {
            value *= sums[token * kSumStride + row + kTileRows] * rowScales[row + kTileRows];
        }
        if (product.multiplier) {
            value *= loadElement(product.multiplier, segment.first + token, column);
        }
        storeNumber(product.output, segment.first + token, column, softCapped(value, product.softCap));
    }
}

/// Waits for the oldest of the stages that are on their way.
__device__ __forceinline__ void awaitStage(int stages) {
    if (stages == 4) {
        awaitCopies<2>();
    } else if (stages == 3) {
        awaitCopies<1>();
    } else {
        awaitCopies<0>();
    }
}

__device__ __forceinline__ Segment segmentOfBlock(const Streamed& job) {
    if (job.routing.segments == nullptr) {
        const int first = blockIdx.x * job.tiling.tokens;
        return {0, first, min(job.tiling.tokens, static_cast<int>(job.product.input.rows) - first)};
    }
    if (!job.routing.settled) {
        awaitPrevious();
    }
    const int4 words = __ldcg(reinterpret_cast<const int4*>(job.routing.segments + blockIdx.x));
    return {words.x, words.y, words.z};
}

template <WeightFormat kFormat, int kTokenTiles>
__global__ void __launch_bounds__(kThreads, streamedBlocksByRegisters(kFormat, kTokenTiles * 8))
    streamWeights(const __grid_constant__ Streamed job) {
    constexpr int kOctets = Unpacker<kFormat>::kOctets;
    extern __shared__ __align__(128) uint8_t ring[];
    __shared__ const uint16_t* inputRows[kTokenTiles * 8];
    __shared__ float rowScales[kThreads];
    const Segment segment = segmentOfBlock(job);
    if (segment.count == 0) {
        return;
    }
    const int first = blockIdx.z * job.steps / gridDim.z;
    const int steps = (blockIdx.z + 1) * job.steps / gridDim.z - first;
    const int ahead = job.tiling.stages - 1;
    const uint32_t base = opaque(sharedAddress(ring));
    WeightCopier<kOctets> weights(job, segment.expert, first);
#pragma unroll 1
    for (int step = 0; step < min(ahead, steps); ++step) {
        weights.copyNext(base + step * job.stage.bytes);
    }
    float rowScale = 1;
    if (kFormat != WeightFormat::Bf16 && threadIdx.x < job.tiling.rowWarps * kWarp) {
        const int row = min(weightRowOf(job, threadIdx.x), job.weight.rows - 1);
        rowScale = job.weight.rowScales[segment.expert * job.weight.rows + row];
    }
    if (threadIdx.x < segment.count) {
        const int row = segment.first + threadIdx.x;
        const int* rows = job.routing.inputRows;
        inputRows[threadIdx.x] = job.product.input.row<uint16_t>(rows != nullptr ? __ldcg(rows + row) : row);
    }
    InputCopier<kOctets> input(job, inputRows, segment.count, first);
    Multiplier<kFormat, kTokenTiles> multiplier(job, segment.count);
    __syncthreads();
    awaitPrevious();
    releaseNext();  // Not sooner: the next product may count on what this one has waited for.
#pragma unroll 1
    for (int step = 0; step < ahead; ++step) {
        if (step < steps) {
            input.copyNext(base + step * job.stage.bytes);
        }
        commitCopies();
    }
    int reading = 0;
    int writing = ahead * job.stage.bytes;
#pragma unroll 1
    for (int left = steps; left > 0; --left) {
        awaitStage(job.tiling.stages);
        __syncthreads();
        if (left > ahead) {
            weights.copyNext(base + writing);
            input.copyNext(base + writing);
        }
        commitCopies();
        multiplier.multiply(ring + reading);
        writing = reading;
        reading = reading == ahead * job.stage.bytes ? 0 : reading + job.stage.bytes;
    }
    rowScales[threadIdx.x] = rowScale * Unpacker<kFormat>::kRowFactor;
    __syncthreads();
    auto* sums = reinterpret_cast<float*>(ring);
    multiplier.store(sums, segment.count);
    __syncthreads();
    if (gatherSums(job, sums, segment.count)) {
        writeOutput(job, sums, rowScales, segment);
    }
}

int octetsPerChunk(WeightFormat format) {
    return format == WeightFormat::Bf16 ? 1 : format == WeightFormat::Fp8 ? 2 : 4;
}

StagePlan planStage(const Weight& weight, const Tiling& tiling) {
    const PackedLayout layout = layoutOf(weight);
    StagePlan plan{.rowWarpsLog = std::countr_zero(static_cast<unsigned>(tiling.rowWarps))};
    plan.rowBytes = kStageWeightBytes / kWarp / tiling.rowWarps;
    plan.columns = static_cast<int>(plan.rowBytes) / kChunk * octetsPerChunk(weight.shape.format) * 8;
    require(plan.columns >= layout.slotColumns, "a stage holds whole slots");
    plan.tileRecordBytes = layout.slotCount > 0 ? plan.columns / layout.slotColumns * layout.recordBytes : 0;
    plan.tokensAtOnce = kThreads * 8 / plan.columns;
    plan.inputOffset = static_cast<int>(roundUp(kStageWeightBytes + 2 * tiling.rowWarps * plan.tileRecordBytes, 128));
    plan.bytes = static_cast<int>(roundUp(plan.inputOffset + tiling.tokens * plan.columns * 2, 128));
    return plan;
}

template <WeightFormat kFormat>
auto kernelFor(int tokens) {
    return tokens <= 8    ? streamWeights<kFormat, 1>
           : tokens <= 16 ? streamWeights<kFormat, 2>
           : tokens <= 32 ? streamWeights<kFormat, 4>
                          : streamWeights<kFormat, 8>;
}

}  // namespace

size_t streamedSharedBytes(const Weight& weight, const Tiling& tiling) {
    return std::max<size_t>(tiling.stages * planStage(weight, tiling).bytes,
                            tiling.tokens * kSumStride * sizeof(float));
}

void streamProduct(Context& context, const Product& product, const Routing& routing, const Tiling& tiling) {
    const Weight& weight = *product.weight;
    Streamed job{product, WeightView(weight), routing, tiling, planStage(weight, tiling)};
    const int blockRows = tiling.rowWarps * kWarp;
    job.steps = static_cast<int>(ceilDiv(job.weight.layout.rowBytes, job.stage.rowBytes));
    dim3 grid(routing.segments != nullptr ? routing.segmentCount : ceilDiv(product.input.rows, tiling.tokens),
              ceilDiv(weight.shape.rows, blockRows), std::min(tiling.splits, job.steps));
    if (grid.z > 1) {
        require(grid.x * grid.y <= Context::kCounters, "a split product has a counter for each tile");
        job.partials = static_cast<float*>(context.scratch(
            Context::Slot::Product, size_t{grid.x} * grid.y * grid.z * tiling.tokens * blockRows * sizeof(float)));
        job.arrivals = context.counters();
    }
    const WeightFormat format = weight.shape.format;
    launch(context,
           format == WeightFormat::Bf16   ? kernelFor<WeightFormat::Bf16>(tiling.tokens)
           : format == WeightFormat::Fp8  ? kernelFor<WeightFormat::Fp8>(tiling.tokens)
           : format == WeightFormat::Int4 ? kernelFor<WeightFormat::Int4>(tiling.tokens)
                                          : kernelFor<WeightFormat::Nvfp4>(tiling.tokens),
           {grid, kThreads, streamedSharedBytes(weight, tiling)}, job);
}

}  // namespace headcheck::kernels::cuda
