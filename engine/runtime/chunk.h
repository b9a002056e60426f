#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/protocol/request.h"

namespace headcheck {

struct PromptTokens {
    std::vector<std::int32_t> ids;
    std::vector<ImageSpan> images;

    int length() const { return static_cast<int>(ids.size()); }
};

/// The positions from `start` up to `end` of one sequence's prompt.
struct PromptPiece {
    const PromptTokens* prompt = nullptr;
    int sequence = 0;
    int start = 0;
    int end = 0;

    bool endsPrompt() const { return end == prompt->length(); }
};

/// What one pass of prefill takes: pieces of sequences that follow each other. Only the first piece may start inside
/// its prompt, and only the last may end inside it.
using Chunk = std::vector<PromptPiece>;

/// Chunks of at most `size` tokens, which is no less than the longest image, and of at most `mostPieces` pieces. No
/// image is cut. The first prompt is sequence `firstSequence`.
std::vector<Chunk> cutIntoChunks(std::span<const PromptTokens> prompts, int size, int mostPieces,
                                 int firstSequence = 0);

}  // namespace headcheck
