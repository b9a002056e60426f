#pragma once

#include <algorithm>

#include "kernels/attention.h"

namespace headcheck::kernels::attention {

struct KeyRange {
    int first = 0;
    int end = 0;
};

/// Every mask gives a query one run of keys, and neither end of it moves back from one query to the next.
HEADCHECK_ATTENTION_INLINE KeyRange visibleKeys(const AttentionProblem& problem, const AttentionTensors& tensors,
                                                int sequence, int length, int token) {
    const AttentionMask& mask = problem.mask;
    const int position = length - problem.queries + token;
    if (position < 0) {
        return {};
    }
    KeyRange keys{0, length};
    if (mask.window > 0) {
        keys.first = std::max(0, position - mask.window + (mask.windowFromFirstQuery ? -token : 1));
    }
    if (mask.causal) {
        const int blockEnd = mask.imageBlocks ? tensors.blockEnds[sequence * problem.queries + token] : 0;
        keys.end = std::min(length - 1, std::max(position, blockEnd)) + 1;
    } else if (mask.window > 0 && !mask.windowFromFirstQuery) {
        keys.end = position + std::min(length - position, mask.window);
    }
    return keys;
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
