#pragma once

#include <initializer_list>

#include "kernels/attention.h"
#include "kernels/attention/flash_call.h"
#include "kernels/cuda/status.h"

namespace headcheck::kernels::attention {

struct Grid {
    int blocks = 0;
    int threads = 0;
    int sharedBytes = 0;
    int cluster = 1;
};

/// From sm_90 on the kernel may start while the one ahead still runs, so it must call awaitPrevious().
void launchOverlapped(const void* kernel, const Grid& grid, std::initializer_list<const void*> arguments,
                      const AttentionDevice& device);

/// Combines the partial results of a call that was split, and does nothing for another.
void mergeSplits(const FlashCall& call, const AttentionDevice& device);

}  // namespace headcheck::kernels::attention
