// The product of few rows, whose time is that of reading the weight once.
//
// A block streams some weight rows and the matching input columns through a ring of stages in shared memory. The weight
// is the tensor cores' 16-row operand and the input their 8-column one, so up to 8 tokens cost the same. A lane takes
// 16 contiguous bytes of each of four rows; the order of the columns within an mma is free, as long as the input has
// the same. Warps, and then blocks, that shared out the columns add up their sums in a fixed order.
//
// The ring fills with weights while the kernel ahead still runs, which keeps the memory busy between launches.

#include <bit>

#include "kernels/cuda/products.h"
#include "kernels/cuda/unpacking.cuh"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarp;
constexpr int kChunk = 16;                ///< Bytes.
constexpr int kSumStride = kThreads + 4;  ///< From one token's sums to the next's, off the same banks.

struct StagePlan {
    int rowWarpsLog;
    int slots;  ///< For each tile of rows.
    int inputOffset;
    int bytes;
};

struct Streamed {
    Product product;
    WeightView weight;
    Routing routing;
    Tiling tiling;
    StagePlan stage;
    int steps;  ///< Stages to go through, for all splits.
    float* partials;
    int* arrivals;
};

/// Copies 16 bytes, or writes zeros.
__device__ __forceinline__ void copyChunk(uint32_t target, const void* source, bool exists) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source), "r"(exists ? kChunk : 0));
}

__device__ __forceinline__ void copyChunk(uint32_t target, const void* source, bool exists, uint64_t policy) {
    asm volatile("cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2, %3;" ::"r"(target), "l"(source),
                 "r"(exists ? kChunk : 0), "l"(policy));
}

__device__ __forceinline__ void commitCopies() {
    asm volatile("cp.async.commit_group;");
}

template <int kMost = 6>
__device__ __forceinline__ void awaitCopies(int pending) {
    if (kMost == 0 || pending == kMost) {
        asm volatile("cp.async.wait_group %0;" ::"n"(kMost) : "memory");
    } else if constexpr (kMost > 0) {
        awaitCopies<kMost - 1>(pending);
    }
}

__device__ __forceinline__ void multiplyTile(float (&sums)[4], const uint32_t (&weights)[4], uint32_t low,
                                             uint32_t high) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(weights[0]), "r"(weights[1]), "r"(weights[2]), "r"(weights[3]), "r"(low), "r"(high));
}

/// Where a chunk of a stage's row lies, so that the eight lanes which load together use all banks. A lane reads
/// `kRun` chunks in a row.
template <int kRun>
__device__ __forceinline__ int placeOf(int row, int chunk, int chunksLog) {
    const int odd = row & 1;
    const int flip = kRun == 4 ? odd << 1 | (chunk >> 3 & 1) : kRun == 2 ? odd : chunksLog > 2 ? odd << 2 : 0;
    return ((row << chunksLog) + (chunk ^ flip)) * kChunk;
}

/// The weight's row for one of the block's, past the end too. A warp of a gated product has 16 gates and their ups.
__device__ __forceinline__ int weightRowOf(const Streamed& job, int local) {
    if (!job.product.gated) {
        return (blockIdx.y * kWarp << job.stage.rowWarpsLog) + local;
    }
    return (((blockIdx.y << job.stage.rowWarpsLog) + local / kWarp) * kTileRows + local % kTileRows) +
           local / kTileRows % 2 * (job.weight.rows / 2);
}

/// A thread's part in copying a stage's weights and scales.
template <int kOctets>
class WeightCopier {
public:
    __device__ WeightCopier(const Streamed& job, int expert) : job_(job), chunksLog_(5 - job.stage.rowWarpsLog) {
        const PackedLayout& layout = job.weight.layout;
        const int chunk = threadIdx.x & ((1 << chunksLog_) - 1);
        offset_ = chunk * kChunk;
        target_ = placeOf<1>(threadIdx.x >> chunksLog_, chunk, chunksLog_);
        for (int part = 0; part < 4; ++part) {
            const int row = min(weightRowOf(job, (part * kThreads + threadIdx.x) >> chunksLog_), job.weight.rows - 1);
            rows_[part] = job.weight.values + (int64_t{expert} * job.weight.rows + row) * layout.rowBytes;
        }
        const int run = job.stage.slots * layout.recordBytes / kChunk;
        if (kOctets > 1 && threadIdx.x < (2 * run << job.stage.rowWarpsLog)) {
            const int row = min(weightRowOf(job, threadIdx.x / run * kTileRows), job.weight.rows - 1);
            records_ = job.weight.records + layout.recordOffset(expert, row, 0);
            recordOffset_ = threadIdx.x % run * kChunk;
        }
        // Weights that no other block reads should not push the activations and the cache out of L2.
        if (gridDim.x == 1 || job.tiling.tokens < kMostStreamedTokens) {
            asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy_));
        } else {
            asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy_));
        }
    }

    __device__ void copy(uint32_t stage, int step) const {
        const PackedLayout& layout = job_.weight.layout;
        const int offset = (step * kChunk << chunksLog_) + offset_;
        const bool exists = offset < static_cast<int>(layout.rowBytes);
        for (int part = 0; part < 4; ++part) {
            copyChunk(stage + target_ + part * kThreads * kChunk, rows_[part] + (exists ? offset : 0), exists, policy_);
        }
        if (kOctets > 1 && records_ != nullptr) {
            const int slot = (step * kOctets * 8 << chunksLog_) >> (31 - __clz(layout.slotColumns));
            const int at = slot * layout.recordBytes + recordOffset_;
            const bool within = at < static_cast<int>(layout.slots) * layout.recordBytes;
            copyChunk(stage + kStageWeightBytes + threadIdx.x * kChunk, records_ + (within ? at : 0), within);
        }
    }

private:
    const Streamed& job_;
    int chunksLog_;
    int offset_;
    int target_;
    const uint8_t* rows_[4];
    const uint8_t* records_ = nullptr;
    int recordOffset_ = 0;
    uint64_t policy_;
};

template <int kOctets>
__device__ __forceinline__ void copyInput(const Streamed& job, const uint16_t* const* rows, int tokens, uint32_t stage,
                                          int step) {
    const int chunksLog = 5 - job.stage.rowWarpsLog + kOctets / 2;
    const int chunk = threadIdx.x & ((1 << chunksLog) - 1);
    const int column = ((step << chunksLog) + chunk) * 8;
    const bool exists = column < static_cast<int>(job.product.input.columns);
#pragma unroll 1
    for (int token = threadIdx.x >> chunksLog; token < tokens; token += kThreads >> chunksLog) {
        copyChunk(stage + job.stage.inputOffset + placeOf<kOctets>(token, chunk, chunksLog),
                  rows[token] + (exists ? column : 0), exists);
    }
}

/// A lane's part in multiplying a stage, and its sums.
template <WeightFormat kFormat, int kTokenTiles>
class Multiplier {
    using Format = Unpacker<kFormat>;
    static constexpr int kOctets = Format::kOctets;

public:
    __device__ Multiplier(const Streamed& job, int tokens) : recordBytes_(job.weight.layout.recordBytes) {
        const int warp = threadIdx.x / kWarp;
        const int chunksLog = 5 - job.stage.rowWarpsLog;
        const int rowWarp = warp & ((1 << job.stage.rowWarpsLog) - 1);
        const int chunk = (warp >> job.stage.rowWarpsLog) * 4 + threadIdx.x % 4;
        weights_ = placeOf<1>(rowWarp * kWarp + laneRow(), chunk, chunksLog);
        eightRows_ = 8 * kChunk << chunksLog;
        tileRecords_ = job.stage.slots * recordBytes_;
        const int slot = recordBytes_ > 0 ? chunk * kOctets * 8 / job.weight.layout.slotColumns : 0;
        records_ = kStageWeightBytes + rowWarp * 2 * tileRecords_ + slot * recordBytes_;
        for (int tile = 0; tile < kTokenTiles; ++tile) {
            inputs_[tile] = job.stage.inputOffset + placeOf<kOctets>(min(tile * 8 + laneRow(), tokens - 1),
                                                                     chunk * kOctets, chunksLog + kOctets / 2);
        }
    }

    __device__ void multiply(const uint8_t* stage) {
        uint4 chunks[4];
        for (int part = 0; part < 4; ++part) {
            chunks[part] = *reinterpret_cast<const uint4*>(stage + weights_ + part * eightRows_);
        }
        const Format formats[4] = {{stage + records_, laneRow(), recordBytes_},
                                   {stage + records_, laneRow() + 8, recordBytes_},
                                   {stage + records_ + tileRecords_, laneRow(), recordBytes_},
                                   {stage + records_ + tileRecords_, laneRow() + 8, recordBytes_}};
#pragma unroll
        for (int octet = 0; octet < kOctets; ++octet) {
            uint32_t weights[2][2][4];
#pragma unroll
            for (int at = 0; at < 16; ++at) {
                const int part = at / 8 * 2 + at % 2;
                weights[at / 8][at / 4 % 2][at % 4] = formats[part].pair(chunks[part], octet * 4 + at / 2 % 4);
            }
#pragma unroll
            for (int tile = 0; tile < kTokenTiles; ++tile) {
                const uint4 input = *reinterpret_cast<const uint4*>(stage + (inputs_[tile] ^ octet * kChunk));
                multiplyTile(sums_[0][tile], weights[0][0], input.x, input.y);
                multiplyTile(sums_[1][tile], weights[1][0], input.x, input.y);
                multiplyTile(sums_[0][tile], weights[0][1], input.z, input.w);
                multiplyTile(sums_[1][tile], weights[1][1], input.z, input.w);
            }
        }
    }

    /// As [token][warp][row].
    __device__ void store(float* target, int tokens) const {
#pragma unroll
        for (int at = 0; at < kTokenTiles * 8; ++at) {
            const int token = at / 8 * 8 + threadIdx.x % 4 * 2 + at % 2;
            if (token < tokens) {
                target[token * kSumStride + threadIdx.x / kWarp * kWarp + at / 2 % 4 * 8 + laneRow()] =
                    sums_[at / 4 % 2][at / 8][at % 4];
            }
        }
    }

private:
    __device__ static int laneRow() { return threadIdx.x % kWarp / 4; }

    int recordBytes_;
    int weights_;
    int eightRows_;
    int records_;
    int tileRecords_;
    int inputs_[kTokenTiles];
    float sums_[2][kTokenTiles][4] = {};
};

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

template <WeightFormat kFormat, int kTokenTiles>
__global__ void __launch_bounds__(kThreads, kTokenTiles <= 2                                    ? 3
                                            : kTokenTiles == 4 || kFormat == WeightFormat::Bf16 ? 2
                                                                                                : 1)
    streamWeights(const __grid_constant__ Streamed job) {
    constexpr int kOctets = Unpacker<kFormat>::kOctets;
    extern __shared__ __align__(128) uint8_t ring[];
    __shared__ const uint16_t* inputRows[kTokenTiles * 8];
    __shared__ float rowScales[kThreads];
    const Tensor& input = job.product.input;
    Segment segment{0, static_cast<int>(blockIdx.x) * job.tiling.tokens};
    segment.count = min(job.tiling.tokens, static_cast<int>(input.rows) - segment.first);
    if (job.routing.segments != nullptr) {
        awaitPrevious();
        segment = job.routing.segments[blockIdx.x];
        if (segment.count == 0) {
            return;
        }
    }
    const int first = blockIdx.z * job.steps / gridDim.z;
    const int end = (blockIdx.z + 1) * job.steps / gridDim.z;
    const int ahead = job.tiling.stages - 1;
    const auto base = static_cast<uint32_t>(__cvta_generic_to_shared(ring));
    const WeightCopier<kOctets> copier(job, segment.expert);
    for (int index = 0; index < ahead && first + index < end; ++index) {
        copier.copy(base + index * job.stage.bytes, first + index);
    }
    float rowScale = Unpacker<kFormat>::kRowFactor;
    if (kFormat != WeightFormat::Bf16 && threadIdx.x < kWarp << job.stage.rowWarpsLog) {
        rowScale *=
            job.weight
                .rowScales[segment.expert * job.weight.rows + min(weightRowOf(job, threadIdx.x), job.weight.rows - 1)];
    }
    if (threadIdx.x < segment.count) {
        const int row = segment.first + threadIdx.x;
        inputRows[threadIdx.x] =
            input.row<uint16_t>(job.routing.inputRows != nullptr ? job.routing.inputRows[row] : row);
    }
    Multiplier<kFormat, kTokenTiles> multiplier(job, segment.count);
    __syncthreads();
    awaitPrevious();
    for (int index = 0; index < ahead; ++index) {
        if (first + index < end) {
            copyInput<kOctets>(job, inputRows, segment.count, base + index * job.stage.bytes, first + index);
        }
        commitCopies();
    }
    int reading = 0;
    int writing = ahead * job.stage.bytes;
    const int release = max(first, end - job.tiling.lead);
#pragma unroll 1
    for (int step = first; step < end; ++step) {
        if (step == release) {
            releaseNext();
        }
        awaitCopies(ahead - 1);
        __syncthreads();
        if (step + ahead < end) {
            copier.copy(base + writing, step + ahead);
            copyInput<kOctets>(job, inputRows, segment.count, base + writing, step + ahead);
        }
        commitCopies();
        multiplier.multiply(ring + reading);
        writing = reading;
        reading = reading == ahead * job.stage.bytes ? 0 : reading + job.stage.bytes;
    }
    rowScales[threadIdx.x] = rowScale;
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
    const int columns = kWarp / tiling.rowWarps * octetsPerChunk(weight.shape.format) * 8;
    const int slots = layout.slots > 0 ? std::max(1, columns / layout.slotColumns) : 0;
    const auto inputOffset =
        static_cast<int>(roundUp(kStageWeightBytes + 2 * tiling.rowWarps * slots * layout.recordBytes, 128));
    return {std::countr_zero(static_cast<unsigned>(tiling.rowWarps)), slots, inputOffset,
            static_cast<int>(roundUp(inputOffset + tiling.tokens * columns * 2, 128))};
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
    job.steps = static_cast<int>(ceilDiv(job.weight.layout.rowBytes, kStageWeightBytes / blockRows));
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
