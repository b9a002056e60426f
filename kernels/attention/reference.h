#pragma once

#include <cstdint>

#include "kernels/attention.h"

namespace headcheck::kernels::attention {

inline constexpr int kLargestHead = 1024;

/// Where the reference writes: dense rows for `count` evenly spread ones of the query's first `rows`.
struct ReferenceTarget {
    void* data = nullptr;
    AttentionType type = AttentionType::Float32;
    int count = 0;
    int rows = 0;

    /// The last sample is the last row.
    HEADCHECK_ATTENTION_INLINE int rowOf(int sample) const {
        return static_cast<int>((std::int64_t{sample} + 1) * rows / count) - 1;
    }
};

/// Converts `count` elements in host memory.
void widenElements(const void* source, AttentionType type, float* target, std::int64_t count);
void narrowElements(const float* source, void* target, AttentionType type, std::int64_t count);

void referenceOnCpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target);

}  // namespace headcheck::kernels::attention
