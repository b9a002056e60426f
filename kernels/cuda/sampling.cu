// Sampling is a search for the best noisy logit, spread over many blocks. Top-k and top-p first find the smallest
// logit to keep, by radix selection on integer weights, which makes it independent of the order of the atomics.

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/launchers.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda {
namespace {

using Wide = unsigned long long;
constexpr int kRowThreads = 1024;
constexpr int kDigitBits = 11;
constexpr int kBins = 1 << kDigitBits;
constexpr int kSearchThreads = 256;
constexpr Wide kNotANumber = ~Wide{0};

struct Selection {
    uint32_t low[kBins];  ///< Shared memory has no native 64-bit addition.
    uint32_t high[kBins];
    Wide sums[2][kWarp];
    Wide remaining;
    uint32_t prefix;
};

struct Logits {
    const float* values;
    int count;
};

__device__ __forceinline__ Logits rowOfBlock(const Tensor& logits) {
    return {logits.row<float>(blockIdx.x), static_cast<int>(logits.columns)};
}

/// Calls `visit(logit)` for a block's share of a row, with several loads in flight.
template <typename Visit>
__device__ __forceinline__ void forEachLogit(Logits logits, Visit visit) {
    constexpr int kAtOnce = 16;
    for (int first = threadIdx.x; first < logits.count; first += kAtOnce * kRowThreads) {
        float values[kAtOnce];
#pragma unroll
        for (int index = 0; index < kAtOnce; ++index) {
            values[index] =
                first + index * kRowThreads < logits.count ? logits.values[first + index * kRowThreads] : -INFINITY;
        }
#pragma unroll
        for (int index = 0; index < kAtOnce && first + index * kRowThreads < logits.count; ++index) {
            visit(values[index]);
        }
    }
}

/// The largest rank at which the weights of the logits from there up reach `wanted(total)`. Those under `floor` weigh
/// nothing.
template <typename Weigh, typename Wanted>
__device__ uint32_t selectRank(Logits logits, uint32_t floor, Weigh weigh, Wanted wanted, Selection& state) {
    uint32_t prefix = 0;
    Wide remaining = 0;
#pragma unroll 1
    for (int shift = 2 * kDigitBits; shift >= 0; shift -= kDigitBits) {
        for (int bin = threadIdx.x; bin < kBins; bin += kRowThreads) {
            state.low[bin] = state.high[bin] = 0;
        }
        __syncthreads();
        forEachLogit(logits, [&](float logit) {
            const uint32_t digits = rankOf(logit) >> shift;
            if (digits >> kDigitBits == prefix && rankOf(logit) >= floor) {
                const uint32_t weight = weigh(logit);
                if (weight > 0 && atomicAdd(&state.low[digits % kBins], weight) > ~weight) {
                    atomicAdd(&state.high[digits % kBins], 1);
                }
            }
        });
        __syncthreads();
        const int upper = kBins - 1 - 2 * threadIdx.x;
        const Wide first = Wide{state.high[upper]} << 32 | state.low[upper];
        const Wide both = first + (Wide{state.high[upper - 1]} << 32 | state.low[upper - 1]);
        if (shift == 2 * kDigitBits) {
            remaining = wanted(reduceBlock(both, Wide{0}, Plus(), state.sums[0]));
        }
        const Wide above = sumBefore(both, state.sums[1]);
        if (above < remaining && remaining <= above + both) {
            const bool inFirst = remaining <= above + first;
            state.prefix = prefix << kDigitBits | (inFirst ? upper : upper - 1);
            state.remaining = remaining - above - (inFirst ? 0 : first);
        }
        __syncthreads();
        prefix = state.prefix;
        remaining = state.remaining;
    }
    return prefix;
}

__device__ __noinline__ uint32_t selectTop(Logits logits, int count, Selection& state) {
    return selectRank(logits, 0, [](float) { return 1U; }, [&](Wide) { return Wide(count); }, state);
}

/// The logits that can be among the `count` largest, in shared memory if they fit: none is smaller than that many of
/// the threads' maxima.
__device__ Logits shortlist(Logits logits, int count, float myLargest, Selection& state) {
    constexpr int kCapacity = 4 * kRowThreads;
    __shared__ float listed[kCapacity];
    __shared__ int length;
    listed[threadIdx.x] = myLargest;
    if (threadIdx.x == 0) {
        length = 0;
    }
    const uint32_t floor = selectTop({listed, kRowThreads}, count, state);
    forEachLogit(logits, [&](float logit) {
        if (const int place = rankOf(logit) >= floor ? atomicAdd(&length, 1) : kCapacity; place < kCapacity) {
            listed[place] = logit;
        }
    });
    __syncthreads();
    return length <= kCapacity ? Logits{listed, length} : logits;
}

__global__ void __launch_bounds__(kRowThreads) findSmallestKept(const Sample sample, uint32_t* ranks) {
    __shared__ Selection state;
    __shared__ float maxima[kWarp];
    releaseNext();
    awaitPrevious();
    const Sampling& sampling = sample.sampling;
    Logits logits = rowOfBlock(sample.logits);
    float mine = -INFINITY;
    forEachLogit(logits, [&](float logit) { mine = fmaxf(mine, logit); });
    const float largest = reduceBlock(mine, -INFINITY, Larger(), maxima);
    uint32_t least = 0;
    if (isfinite(largest) && sampling.topK > 0 && sampling.topK < logits.count) {
        logits = sampling.topK <= kRowThreads ? shortlist(logits, sampling.topK, mine, state) : logits;
        least = selectTop(logits, sampling.topK, state);
    }
    if (isfinite(largest) && sampling.topP < 1) {
        const float sharpness = fminf(1 / sampling.temperature, 0x1p127F);
        least = selectRank(
            logits, least,
            [&](float logit) { return __float2uint_rn(__expf((logit - largest) * sharpness) * 0x1p31F); },
            [&](Wide total) { return min(total, max(Wide{1}, __float2ull_ru(total * sampling.topP))); }, state);
    }
    if (threadIdx.x == 0) {
        ranks[blockIdx.x] = least;
    }
}

/// A candidate is its score's rank and then its column's complement, so the first of equals is the largest.
__global__ void __launch_bounds__(kSearchThreads)
    findCandidates(const Sample sample, const uint32_t* smallestKept, Wide* candidates) {
    __shared__ Wide shared[kWarp];
    releaseNext();
    awaitPrevious();
    const float temperature = sample.sampling.temperature;
    const uint64_t key = temperature > 0 ? noiseKey(sample, blockIdx.x) : 0;
    const uint32_t least = smallestKept != nullptr ? smallestKept[blockIdx.x] : 0;
    Wide best = 0;
#pragma unroll 4
    for (int column = firstPiece(); column < sample.logits.columns; column += pieceStep()) {
        const float logit = sample.logits.row<float>(blockIdx.x)[column];
        if (!(logit < INFINITY)) {
            best = kNotANumber;
        } else if (rankOf(logit) >= least) {
            const float noise = temperature > 0 ? temperature * gumbelNoise(key, tokenOf(sample, column)) : 0;
            best = max(best, Wide{rankOf(logit + noise)} << 32 | ~static_cast<uint32_t>(column));
        }
    }
    best = reduceBlock(best, Wide{0}, Larger(), shared);
    if (threadIdx.x == 0) {
        candidates[blockIdx.x * gridDim.y + blockIdx.y] = best;
    }
}

__global__ void pickCandidate(const Sample sample, const Wide* candidates, int count) {
    __shared__ Wide shared[kWarp];
    releaseNext();
    awaitPrevious();
    const Wide mine = threadIdx.x < count ? candidates[blockIdx.x * count + threadIdx.x] : 0;
    const Wide best = reduceBlock(mine, Wide{0}, Larger(), shared);
    if (threadIdx.x == 0) {
        sample.tokens.row<int32_t>()[blockIdx.x] =
            best == kNotANumber ? -1 : tokenOf(sample, static_cast<int32_t>(~static_cast<uint32_t>(best)));
    }
}

__global__ void __launch_bounds__(kRowThreads) takeLogSoftmax(const LogProbabilities log) {
    __shared__ float shared[2][kWarp];
    awaitPrevious();
    float largest = -INFINITY;
    forEachLogit(rowOfBlock(log.logits), [&](float logit) { largest = fmaxf(largest, logit); });
    largest = reduceBlock(largest, -INFINITY, Larger(), shared[0]);
    float total = 0;
    forEachLogit(rowOfBlock(log.logits), [&](float logit) { total += expf(logit - largest); });
    const float offset = largest + logf(reduceBlock(total, 0.0F, Plus(), shared[1]));
    const float* logits = log.logits.row<float>(blockIdx.x);
    for (int index = threadIdx.x; index < log.output.columns; index += kRowThreads) {
        const int token = log.tokens ? log.tokens.row<int32_t>(blockIdx.x)[index] : index;
        log.output.row<float>(blockIdx.x)[index] =
            token >= 0 && token < log.logits.columns ? logits[token] - offset : NAN;
    }
}

}  // namespace

void run(Context& context, const Sample& sample) {
    const int64_t rows = sample.logits.rows;
    const auto blocks = static_cast<int>(std::min<int64_t>(128, ceilDiv(sample.logits.columns, 4 * kSearchThreads)));
    auto* candidates = static_cast<Wide*>(context.scratch(Context::Slot::Sampling, rows * (blocks + 1) * sizeof(Wide)));
    uint32_t* smallestKept = nullptr;
    if (sample.sampling.temperature > 0 && (sample.sampling.topK > 0 || sample.sampling.topP < 1)) {
        smallestKept = reinterpret_cast<uint32_t*>(candidates + rows * blocks);
        launch(context, findSmallestKept, {dim3(rows), kRowThreads}, sample, smallestKept);
    }
    launch(context, findCandidates, {dim3(rows, blocks), kSearchThreads}, sample, smallestKept, candidates);
    launch(context, pickCandidate, {dim3(rows), dim3(roundUp(blocks, kWarp))}, sample, candidates, blocks);
}

void run(Context& context, const LogProbabilities& log) {
    launch(context, takeLogSoftmax, {dim3(log.logits.rows), kRowThreads}, log);
}

}  // namespace headcheck::kernels::cuda
