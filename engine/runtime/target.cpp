#include "engine/runtime/target.h"

#include <algorithm>
#include <numeric>

namespace headcheck {
namespace {

Decoder::Parts targetParts(const TargetModel& model, std::optional<kernels::AttentionBackend> backend,
                           std::vector<int> taps) {
    Decoder::Parts parts{.plan = &model.plan,
                         .embedding = model.embedding(),
                         .head = model.head(),
                         .taps = model.plan.sliced ? std::vector<int>{} : std::move(taps),
                         .backend = backend};
    for (const DecoderWeights& weights : model.weights) {
        parts.weights.push_back(&weights);
    }
    return parts;
}

/// For each position of a chunk, the last position of its image, or 0. Empty if the chunk holds no image.
std::vector<std::int32_t> blockEndsOf(const PromptTokens& prompt, int start, int end) {
    std::vector<std::int32_t> ends;
    for (const ImageSpan& image : prompt.images) {
        if (image.start >= start && image.start < end) {
            ends.resize(end - start);
            std::fill_n(ends.begin() + (image.start - start), image.length, image.start + image.length - 1);
        }
    }
    return ends;
}

}  // namespace

VocabularyMatrix TargetModel::embedding() const {
    VocabularyMatrix matrix{.share = plan.shareOf(plan.model.vocabulary), .scale = plan.embeddingScale()};
    for (const DecoderWeights& rank : weights) {
        matrix.ofRank.push_back(&rank.embedding);
    }
    return matrix;
}

VocabularyMatrix TargetModel::head() const {
    VocabularyMatrix matrix{.share = plan.shareOf(plan.model.vocabulary)};
    for (const DecoderWeights& rank : weights) {
        matrix.ofRank.push_back(&rank.head);
    }
    return matrix;
}

int PromptTokens::chunkEnd(int start, int size) const {
    const int end = std::min(start + size, length());
    for (const ImageSpan& image : images) {
        if (image.start < end && end < image.start + image.length) {
            return image.start;
        }
    }
    return end;
}

Target::Target(const TargetModel& model, Workspace& workspace, const kernels::Sampling& sampling,
               std::optional<kernels::AttentionBackend> backend, std::vector<int> taps)
    : workspace_(&workspace), sampling_(sampling), decoder_(targetParts(model, backend, std::move(taps)), workspace) {}

Pass Target::queueChunk(int sequence, const PromptTokens& prompt, int start, int end) {
    const int rows = end - start;
    const bool last = end == prompt.length();
    const std::vector<std::int32_t> blockEnds = blockEndsOf(prompt, start, end);
    std::vector<std::int32_t> positions(rows);
    std::iota(positions.begin(), positions.end(), start);
    workspace_->queue({"target", -1, "embed"}, [&](int, RankMemory& memory) {
        const Activations& all = memory.activations;
        memory.device.write(all.tokens.reshaped(1, rows), std::span(prompt.ids).subspan(start, rows));
        memory.device.write(all.positions.reshaped(1, rows), positions);
        memory.device.write(all.ends.reshaped(1, 1), std::span<const std::int32_t>(&end, 1));
        if (!blockEnds.empty()) {
            memory.device.write(all.blockEnds.reshaped(1, rows), blockEnds);
        }
        for (KvCache& cache : memory.caches) {
            cache.beginChunk(sequence, start, end);
        }
    });
    const Pass pass{.rowsPerSequence = rows,
                    .chunk = true,
                    .maxKeys = end,
                    .images = !blockEnds.empty(),
                    .wanted = last ? Pass::Wanted::LastRow : Pass::Wanted::OnlyCache};
    decoder_.run(pass);
    if (last) {
        workspace_->queue({"target", -1, "sample"}, [&](int rank, RankMemory& memory) {
            memory.device.run(kernels::Sample{.logits = decoder_.logits(rank, 1),
                                              .sampling = sampling_,
                                              .positions = memory.activations.positions.sliceColumns(rows - 1, 1),
                                              .firstSequence = sequence,
                                              .tokens = memory.sequences.anchors.sliceColumns(sequence, 1)});
        });
    }
    return pass;
}

std::vector<std::int32_t> Target::readAnchors() const {
    const RankMemory& memory = workspace_->rank();
    return memory.device.readInts(memory.sequences.anchors);
}

void Target::beginSteps(std::span<const std::int32_t> lengths, std::span<const std::int32_t> anchors,
                        std::span<const std::int32_t> limits) {
    workspace_->queue({}, [&](int, RankMemory& memory) {
        memory.device.write(memory.sequences.lengths, lengths);
        memory.device.write(memory.sequences.anchors, anchors);
        memory.device.write(memory.sequences.limits, limits);
        for (KvCache& cache : memory.caches) {
            cache.beginSteps();
        }
    });
}

Pass Target::stepPass(int rows) const {
    return {
        .sequences = workspace_->shape().sequences, .rowsPerSequence = rows, .maxKeys = workspace_->shape().capacity};
}

void Target::queueStep(int rows) {
    const Pass pass = stepPass(rows);
    workspace_->queue({"target", -1, "embed"}, [&](int, RankMemory& memory) {
        memory.device.run(kernels::BeginStep{.lengths = memory.sequences.lengths,
                                             .anchors = memory.sequences.anchors,
                                             .rowsPerSequence = rows,
                                             .tokens = memory.activations.tokens.reshaped(1, pass.rows()),
                                             .positions = memory.activations.positions.reshaped(1, pass.rows()),
                                             .ends = memory.activations.ends});
    });
    decoder_.run(pass);
    // Every rank has all the logits and the same noise, so each reaches the same tokens by itself.
    workspace_->queue({"target", -1, "sample"}, [&](int rank, RankMemory& memory) {
        const SequenceState& state = memory.sequences;
        const kernels::Tensor sampled = state.outcome.sliceColumns(pass.sequences, pass.rows());
        memory.device.run(kernels::Sample{.logits = decoder_.logits(rank, pass.rows()),
                                          .sampling = sampling_,
                                          .positions = memory.activations.positions.reshaped(1, pass.rows()),
                                          .rowsPerSequence = rows,
                                          .tokens = sampled});
        memory.device.run(kernels::Accept{.tokens = memory.activations.tokens.reshaped(1, pass.rows()),
                                          .sampled = sampled,
                                          .lengths = state.lengths,
                                          .anchors = state.anchors,
                                          .limits = state.limits,
                                          .accepted = state.outcome.sliceColumns(0, pass.sequences)});
    });
}

std::vector<Emitted> Target::readStep(int rows) const {
    const RankMemory& memory = workspace_->rank();
    const int sequences = workspace_->shape().sequences;
    const std::vector<std::int32_t> outcome =
        memory.device.readInts(memory.sequences.outcome.reshaped(1, sequences * (1 + rows)));
    std::vector<Emitted> emitted(sequences);
    for (int sequence = 0; sequence < sequences; ++sequence) {
        const auto sampled = outcome.begin() + sequences + sequence * rows;
        emitted[sequence].assign(sampled, sampled + outcome[sequence] + 1);
    }
    return emitted;
}

}  // namespace headcheck
