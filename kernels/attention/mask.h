#pragma once

#include <algorithm>

#include "kernels/attention.h"

namespace headcheck::kernels::attention {

struct KeyRange {
    int first = 0;
    int end = 0;
};

/// A sequence's rows in the query.
struct QueryRows {
    int first = 0;
    int count = 0;
};

HEADCHECK_ATTENTION_INLINE QueryRows queryRowsOf(const AttentionProblem& problem, const AttentionTensors& tensors,
                                                 int sequence) {
    if (problem.raggedRows == 0) {
        return {sequence * problem.queries, problem.queries};
    }
    const int first = tensors.queryStarts[sequence];
    return {first, tensors.queryStarts[sequence + 1] - first};
}

/// Padding rows count as the last sequence's, past its own.
HEADCHECK_ATTENTION_INLINE int sequenceOfRow(const AttentionProblem& problem, const AttentionTensors& tensors,
                                             int row) {
    return problem.raggedRows == 0
               ? row / problem.queries
               : sequenceHolding(row, problem.batch, [&](int sequence) { return tensors.queryStarts[sequence]; });
}

/// The last position of the image that holds `position`, or else `position` itself.
HEADCHECK_ATTENTION_INLINE int endOfImage(const std::int32_t* images, int count, int position) {
    int last = position;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int image = 0; image < count; ++image) {
        last = images[2 * image] <= position ? std::max(last, images[2 * image + 1]) : last;
    }
    return last;
}

/// Every mask gives a query one run of keys, and neither end of it moves back from one query to the next. `token`
/// counts among the sequence's `queries`.
HEADCHECK_ATTENTION_INLINE KeyRange visibleKeys(const AttentionProblem& problem, const AttentionTensors& tensors,
                                                int sequence, int length, int queries, int token) {
    const AttentionMask& mask = problem.mask;
    const int position = length - queries + token;
    if (position < 0) {
        return {};
    }
    KeyRange keys{0, length};
    if (mask.window > 0) {
        keys.first = std::max(0, position - mask.window + (mask.windowFromFirstQuery ? -token : 1));
    }
    if (mask.causal) {
        const int last = endOfImage(tensors.images + 2 * sequence * mask.images, mask.images, position);
        keys.end = std::min(length - 1, last) + 1;
    } else if (mask.window > 0 && !mask.windowFromFirstQuery) {
        keys.end = position + std::min(length - position, mask.window);
    }
    return keys;
}

/// For a row of the query that is the sequence's.
HEADCHECK_ATTENTION_INLINE KeyRange keysSeenByRow(const AttentionProblem& problem, const AttentionTensors& tensors,
                                                  int sequence, int row) {
    const auto [first, count] = queryRowsOf(problem, tensors, sequence);
    return visibleKeys(problem, tensors, sequence, tensors.lengths[sequence], count, row - first);
}

/// The most keys that `tokens` neighbouring queries see between them.
inline int mostKeysSeen(const AttentionProblem& problem, int tokens) {
    const AttentionMask& mask = problem.mask;
    if (mask.window == 0 || mask.window >= problem.maxKeys) {
        return problem.maxKeys;
    }
    const int reach = mask.windowFromFirstQuery ? problem.queries : (mask.causal ? tokens : problem.queries) - 1;
    return std::min(problem.maxKeys, mask.window + reach);
}

}  // namespace headcheck::kernels::attention
