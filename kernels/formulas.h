#pragma once

// Scalar arithmetic that the CPU and CUDA kernels share, so that random numbers and steps are the same on both.

#include <cmath>
#include <cstdint>

#include "kernels/operations.h"

namespace headcheck::kernels {

/// The finalizer of SplitMix64, applied to the `index`-th state after `key`.
HEADCHECK_ANYWHERE inline uint64_t randomBits(uint64_t key, uint64_t index) {
    uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

HEADCHECK_ANYWHERE inline uint64_t fillBits(const Fill& fill, int64_t index) {
    return randomBits(randomBits(0, fill.seed), index);
}

HEADCHECK_ANYWHERE inline float fillValue(const Fill& fill, int64_t index) {
    const float unit = static_cast<float>(static_cast<uint32_t>(fillBits(fill, index) >> 40)) * 0x1p-24F;
    return fmaf(unit, fill.high - fill.low, fill.low);
}

HEADCHECK_ANYWHERE inline uint64_t noiseKey(const Sample& sample, int64_t row) {
    const uint64_t sequence = sample.firstSequence + row / sample.rowsPerSequence;
    const uint64_t position = sample.positions.row<int32_t>()[row] + sample.positionOffset;
    return randomBits(randomBits(randomBits(0, sample.sampling.seed), sequence), position);
}

/// The large values, which decide, come from uniform numbers near zero, where a float has all 32 bits of them.
HEADCHECK_ANYWHERE inline float gumbelNoise(uint64_t key, int32_t token) {
    const float unit = (static_cast<float>(static_cast<uint32_t>(randomBits(key, token) >> 32)) + 0.5F) * 0x1p-32F;
    return -logf(-log1pf(-fminf(unit, 0x1.fffffep-1F)));
}

HEADCHECK_ANYWHERE inline int32_t tokenOf(const Sample& sample, int32_t column) {
    return sample.tokenOfColumn ? sample.tokenOfColumn.row<int32_t>()[column] : column;
}

/// GELU's 0.5 * (1 + tanh(z)) is the logistic function of 2z.
HEADCHECK_ANYWHERE inline float activate(Activation activation, float x) {
    if (activation == Activation::None) {
        return x;
    }
    const float argument = activation == Activation::Silu ? x : x * (1.5957691216F + 0.0713548163F * x * x);
#ifdef __CUDA_ARCH__
    return __fdividef(x, 1 + __expf(-argument));
#else
    return x / (1 + expf(-argument));
#endif
}

HEADCHECK_ANYWHERE inline float softCapped(float x, float cap) {
    return cap > 0 ? cap * tanhf(x / cap) : x;
}

/// The scale of a product's input row in FP8, whose largest magnitude is `largest`. The floor is vLLM's.
HEADCHECK_ANYWHERE inline float fp8InputScale(float fixedScale, float largest) {
    return fixedScale > 0 ? fixedScale : fmaxf(largest / 448, 1.0F / (448 * 512));
}

/// Whether the cluster `other` comes before `cluster`: by score, and then by number. NaN comes first.
HEADCHECK_ANYWHERE inline bool outranks(const float* scores, int other, int cluster) {
    const float theirs = std::isnan(scores[other]) ? INFINITY : scores[other];
    const float own = std::isnan(scores[cluster]) ? INFINITY : scores[cluster];
    return theirs > own || (theirs == own && other < cluster);
}

HEADCHECK_ANYWHERE inline void beginRow(const BeginStep& step, int64_t row) {
    const int64_t sequence = row / step.rowsPerSequence;
    const auto offset = static_cast<int32_t>(row % step.rowsPerSequence);
    const int32_t length = step.lengths.row<int32_t>()[sequence] + step.positionOffset;
    if (step.tokens && (offset == 0 ? static_cast<bool>(step.anchors) : step.fillToken >= 0)) {
        step.tokens.row<int32_t>()[row] = offset == 0 ? step.anchors.row<int32_t>()[sequence] : step.fillToken;
    }
    if (step.positions) {
        step.positions.row<int32_t>()[row] = length + offset;
    }
    if (step.ends && offset == 0) {
        step.ends.row<int32_t>()[sequence] = length + step.rowsPerSequence;
    }
}

HEADCHECK_ANYWHERE inline void acceptSequence(const Accept& step, int64_t sequence) {
    const int64_t rows = step.sampled.count() / step.lengths.count();
    const int32_t* sampled = step.sampled.row<int32_t>() + sequence * rows;
    int32_t matched = 0;
    while (matched + 1 < rows && step.tokens.row<int32_t>()[sequence * rows + matched + 1] == sampled[matched]) {
        ++matched;
    }
    if (step.accepted) {
        step.accepted.row<int32_t>()[sequence] = matched;
    }
    int32_t length = step.lengths.row<int32_t>()[sequence];
    const int32_t limit = step.limits ? step.limits.row<int32_t>()[sequence] : INT32_MAX;
    for (int32_t index = 0; index <= matched && length < limit; ++index) {
        ++length;
        step.anchors.row<int32_t>()[sequence] = sampled[index];
        if (step.history && length < step.history.columns) {
            step.history.row<int32_t>(sequence)[length] = sampled[index];
        }
    }
    if (step.lastRows) {
        const int32_t emitted = length - step.lengths.row<int32_t>()[sequence];
        step.lastRows.row<int32_t>()[sequence] = emitted > 0 ? static_cast<int32_t>(sequence * rows) + emitted - 1 : -1;
    }
    step.lengths.row<int32_t>()[sequence] = length;
}

}  // namespace headcheck::kernels
