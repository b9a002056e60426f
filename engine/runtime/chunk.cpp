#include "engine/runtime/chunk.h"

#include <algorithm>

#include "kernels/errors.h"

namespace headcheck {
namespace {

int endOfPiece(const PromptTokens& prompt, int start, int room) {
    const int end = std::min(start + room, prompt.length());
    for (const ImageSpan& image : prompt.images) {
        if (image.start < end && end < image.start + image.length) {
            return image.start;
        }
    }
    return end;
}

}  // namespace

std::vector<Chunk> cutIntoChunks(std::span<const PromptTokens> prompts, int size, int mostPieces, int firstSequence) {
    std::vector<Chunk> chunks;
    int room = 0;
    for (int index = 0; index < std::ssize(prompts); ++index) {
        const PromptTokens& prompt = prompts[index];
        for (int start = 0, end = 0; start < prompt.length(); start = end) {
            if (start > 0 || endOfPiece(prompt, start, room) == start || std::ssize(chunks.back()) == mostPieces) {
                chunks.emplace_back();
                room = size;
            }
            end = endOfPiece(prompt, start, room);
            kernels::require(end > start, "a chunk holds the longest image");
            chunks.back().push_back({&prompt, firstSequence + index, start, end});
            room -= end - start;
        }
    }
    return chunks;
}

}  // namespace headcheck
