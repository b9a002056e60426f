#pragma once

#include <cstdint>

#include "kernels/attention.h"

namespace headcheck::kernels::attention::cudnn {

/// The cache as cuDNN wants it described: no ring, and each sequence starting at the first page that a query sees.
struct StraightPages {
    int pagesPerSequence = 0;
    std::int32_t* table = nullptr;
    std::int32_t* keys = nullptr;  ///< [batch]
    std::int32_t* queries = nullptr;
};

/// Fills `pages`. It also clears NaN and infinity from the unseen slots of a sequence's first and last page, because
/// cuDNN multiplies those slots by zero.
void straighten(const AttentionProblem& problem, const AttentionTensors& tensors, const StraightPages& pages,
                const AttentionDevice& device);

}  // namespace headcheck::kernels::attention::cudnn
