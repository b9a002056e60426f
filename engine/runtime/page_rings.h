#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/runtime/chunk.h"

namespace headcheck {

inline constexpr int kPageTokens = 64;

/// Which pages of one pool each of its rings holds; a ring serves one layer of one sequence, and holds just its window.
/// A chunk of prefill needs its own keys and the window before it at once, so a ring trades its pages for spare ones
/// while the chunk runs. The layers run in turn, so one set of spare pages serves them all.
class PageRings {
public:
    /// `window` is 0 for none. A step adds at most `stepRows` positions, and a chunk at most `chunk` to all
    /// `sequences` together.
    PageRings(int rings, int capacity, int window, int stepRows, int chunk, int sequences);

    int poolPages() const { return rings_ * ringPages_ + sparePages_; }
    int pagesPerRing() const { return ringPages_; }
    /// Entries in the table of a chunk.
    int chunkPages() const { return ringPages_ + sparePages_; }

    /// The table for steps: pagesPerRing() entries for each ring.
    std::span<const std::int32_t> table() const { return pages_; }

    /// The table with which one layer takes a chunk: chunkPages() entries for each piece. Sequence 0's ring is
    /// `firstRing`. The pages that the rings give up stay untouched until the next call.
    std::vector<std::int32_t> tableForChunk(int firstRing, const Chunk& chunk);

private:
    int rings_;
    int window_;
    int ringPages_;
    int sparePages_ = 0;
    std::vector<std::int32_t> pages_;
    std::vector<std::int32_t> spare_;
};

}  // namespace headcheck
