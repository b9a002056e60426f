#include "engine/runtime/page_rings.h"

#include <algorithm>
#include <numeric>

namespace headcheck {
namespace {

int pagesFor(int tokens) {
    return (tokens + kPageTokens - 1) / kPageTokens;
}

}  // namespace

PageRings::PageRings(int rings, int capacity, int window, int stepRows, int chunk, int sequences)
    : rings_(rings), window_(window), ringPages_(pagesFor(capacity)) {
    // One page more than the tokens need, as a window seldom starts where a page does.
    if (const int windowPages = pagesFor(window + stepRows) + 1; window > 0 && windowPages < ringPages_) {
        sparePages_ = std::min(pagesFor(chunk), sequences * (ringPages_ - windowPages));
        ringPages_ = windowPages;
    }
}

std::vector<std::int32_t> PageRings::tableForChunk(int firstRing, const Chunk& chunk) {
    if (pages_.empty()) {
        pages_.resize(static_cast<std::size_t>(rings_) * ringPages_);
        spare_.resize(sparePages_);
        std::iota(pages_.begin(), pages_.end(), 0);
        std::iota(spare_.begin(), spare_.end(), rings_ * ringPages_);
    }
    std::vector<std::int32_t> table;
    int traded = 0;
    for (const PromptPiece& piece : chunk) {
        const std::span<std::int32_t> held =
            std::span(pages_).subspan(static_cast<std::size_t>(firstRing + piece.sequence) * ringPages_, ringPages_);
        const int firstNeeded = window_ > 0 ? std::max(piece.start - window_, 0) / kPageTokens : 0;
        const auto row = table.insert(table.end(), chunkPages(), held.front());
        for (int page = firstNeeded; page < pagesFor(piece.end); ++page) {
            std::int32_t& slot = held[page % ringPages_];
            if (page - ringPages_ >= firstNeeded) {
                std::swap(slot, spare_.at(traded++));
            }
            row[page % chunkPages()] = slot;
        }
    }
    return table;
}

}  // namespace headcheck
