#pragma once

#include <cstdint>

#include "kernels/attention.h"

namespace headcheck::kernels::attention {

inline constexpr int kLargestHead = 1024;

/// Where the reference writes: dense rows for `count` evenly spread queries, which may be all of them.
struct ReferenceTarget {
    void* data = nullptr;
    AttentionType type = AttentionType::Float32;
    int count = 0;
};

/// The index, among all the batch's queries, of one of `count` samples. The last sample is the last query.
HEADCHECK_ATTENTION_INLINE int sampledQuery(const AttentionProblem& problem, int sample, int count) {
    return static_cast<int>((std::int64_t{sample} + 1) * problem.batch * problem.queries / count) - 1;
}

void referenceOnCpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target);

}  // namespace headcheck::kernels::attention
