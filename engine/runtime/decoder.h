#pragma once

#include <optional>
#include <vector>

#include "engine/runtime/decoder_weights.h"
#include "engine/runtime/workspace.h"

namespace headcheck {

/// One trip through a decoder. Its tokens, positions and ends are in the activations.
struct Pass {
    enum class Wanted { AllRows, LastRow, OnlyCache };

    int sequences = 1;
    int rowsPerSequence = 1;
    bool chunk = false;  ///< A part of one sequence's prompt, not a step.
    int maxKeys = 0;
    bool images = false;
    Wanted wanted = Wanted::AllRows;

    int rows() const { return sequences * rowsPerSequence; }
};

/// A matrix over the vocabulary, spread over the ranks.
struct VocabularyMatrix {
    std::vector<const kernels::Weight*> ofRank;
    VocabularyShare share;
    float scale = 1;
};

/// The forward pass of Gemma-4, Llama and Qwen3 on any device. Every call only queues work.
class Decoder {
public:
    struct Parts {
        const DecoderPlan* plan = nullptr;
        std::vector<const DecoderWeights*> weights;  ///< For each rank.
        VocabularyMatrix embedding;
        VocabularyMatrix head;
        int cache = 0;                                     ///< Its place in RankMemory::caches.
        std::vector<int> taps;                             ///< Layers whose input is copied to the activations' taps.
        std::optional<kernels::AttentionBackend> backend;  ///< Nothing: the best for each call.
    };

    Decoder(Parts parts, Workspace& workspace) : parts_(std::move(parts)), workspace_(&workspace) {}

    const DecoderPlan& plan() const { return *parts_.plan; }

    /// From the tokens to the logits of the wanted rows.
    void run(const Pass& pass);

    kernels::Tensor logits(int rank, int rows) const;

    /// Norms, rotates and caches keys and values that were computed elsewhere; `cached` is laid out as in qkv.
    kernels::RotateAndCache caching(int rank, int layer, const Pass& pass, const kernels::Tensor& cached) const;

    /// Throws RunFailure if the forced backend refuses the layer.
    AttentionCall attentionCall(int rank, int layer, const Pass& pass) const;

private:
    /// The rows of the pass that are still worked on.
    struct Rows {
        int first = 0;
        int count = 0;

        kernels::Tensor of(const kernels::Tensor& all) const { return all.sliceRows(first, count); }
    };

    WorkLabel label(int layer, std::string_view operation) const;
    void lookUp(const VocabularyMatrix& table, kernels::Tensor Activations::* target, Rows rows);
    void embed(Rows rows);
    void addPerLayerProjection(Rows rows);
    void attend(int layer, const Pass& pass);
    void addAttention(int layer, Rows rows);
    void addMlp(int layer, Rows rows);
    void addPerLayerInput(int layer, Rows rows);
    void sumOverRanks(int layer, kernels::Tensor Activations::* tensor, Rows rows);
    kernels::AddNorm entering(int rank, int layer, Rows rows) const;
    void projectLogits(Rows rows);

    Parts parts_;
    Workspace* workspace_;
};

}  // namespace headcheck
