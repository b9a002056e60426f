#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/runtime/chunk.h"
#include "engine/runtime/decoder.h"

namespace headcheck {

/// A model on the ranks' devices.
struct TargetModel {
    DecoderPlan plan;
    std::vector<DecoderWeights> weights;

    VocabularyMatrix embedding() const;
    VocabularyMatrix head() const;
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

    /// Chunks come in order. Where a prompt ends, its first new token is sampled.
    Pass queueChunk(const Chunk& chunk);
    std::vector<std::int32_t> readAnchors() const;

    /// After the prompts. A sequence at its limit keeps taking part in steps, but goes no further.
    void beginSteps(std::span<const std::int32_t> lengths, std::span<const std::int32_t> anchors,
                    std::span<const std::int32_t> limits);

    Pass stepPass(int rows) const;

    /// Queues a step of `rows` rows for each sequence: its anchor, and then the drafts that stand in the tokens. A step
    /// that does not advance is only for timing: it leaves every sequence as it was.
    void queueStep(int rows, bool advances = true);
    std::vector<Emitted> readStep(int rows) const;

private:
    Workspace* workspace_;
    kernels::Sampling sampling_;
    Decoder decoder_;
};

}  // namespace headcheck
