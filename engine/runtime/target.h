#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/protocol/request.h"
#include "engine/runtime/decoder.h"

namespace headcheck {

/// A model on the ranks' devices.
struct TargetModel {
    DecoderPlan plan;
    std::vector<DecoderWeights> weights;

    VocabularyMatrix embedding() const;
    VocabularyMatrix head() const;
};

struct PromptTokens {
    std::vector<std::int32_t> ids;
    std::vector<ImageSpan> images;

    int length() const { return static_cast<int>(ids.size()); }

    /// Where a chunk of at most `size` tokens from `start` ends: never inside an image.
    int chunkEnd(int start, int size) const;
};

/// What a step gave one sequence: the accepted drafts and then the target's own token, which is -1 if its logits were
/// not finite.
using Emitted = std::vector<std::int32_t>;

/// Runs the target over a batch: prompts a chunk at a time, and then steps of all sequences together.
class Target {
public:
    Target(const TargetModel& model, Workspace& workspace, const kernels::Sampling& sampling,
           std::optional<kernels::AttentionBackend> backend, std::vector<int> taps);

    const Decoder& decoder() const { return decoder_; }

    /// Queues a part of a prompt, in order. The last one also samples the sequence's first new token.
    Pass queueChunk(int sequence, const PromptTokens& prompt, int start, int end);
    std::vector<std::int32_t> readAnchors() const;

    /// After the prompts. A sequence at its limit keeps taking part in steps, but goes no further.
    void beginSteps(std::span<const std::int32_t> lengths, std::span<const std::int32_t> anchors,
                    std::span<const std::int32_t> limits);

    Pass stepPass(int rows) const;

    /// Queues a step of `rows` rows for each sequence: its anchor, and then the drafts that stand in the tokens.
    void queueStep(int rows);
    std::vector<Emitted> readStep(int rows) const;

private:
    Workspace* workspace_;
    kernels::Sampling sampling_;
    Decoder decoder_;
};

}  // namespace headcheck
