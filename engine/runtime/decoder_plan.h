#pragma once

#include <string>
#include <vector>

#include "engine/model/model_spec.h"

namespace headcheck {

/// A layer that runs, with the sizes of one rank's share.
struct PlannedLayer {
    LayerSpec spec;
    std::string kind;   ///< target.full, drafter.sliding...
    int index = 0;      ///< In the whole model.
    int standsFor = 1;  ///< The layers like it, in a slice.
    int cache = 0;      ///< The place in the plan of the layer whose cache it reads; for an assistant, in the target's.
    bool lastOfKind = false;
    int heads = 0;
    int kvHeads = 0;
    int intermediateSize = 0;

    int queryWidth() const { return heads * spec.headSize; }
    int keyWidth() const { return kvHeads * spec.headSize; }
    int cachedWidth() const { return !spec.ownsCache() ? 0 : keyWidth() * (spec.keysAreValues ? 1 : 2); }
};

/// How the rows of an embedding or a head are spread.
struct VocabularyShare {
    int rows = 0;          ///< That each rank holds.
    bool sharded = false;  ///< Otherwise every rank holds the same ones.
    int standsFor = 1;     ///< A slice holds only this fraction of its share.

    int firstRow(int rank) const { return sharded ? rank * rows : 0; }
};

/// Which parts of a decoder run, and how they are sharded: as vLLM does it, by heads, MLP columns and vocabulary.
struct DecoderPlan {
    ModelSpec model;
    std::string role;  ///< target or drafter.
    int world = 1;
    bool sliced = false;
    std::vector<PlannedLayer> layers;
    int expertSize = 0;  ///< One rank's share of an expert's intermediate size.

    VocabularyShare shareOf(int vocabulary) const;
    bool isGemma() const { return model.family == Family::Gemma4; }
    bool isAssistant() const { return model.drafter && model.drafter->format == DrafterFormat::Assistant; }
    float embeddingScale() const;
};

/// Why the engine cannot run this decoder; empty if it can.
std::string whyUnsupported(const ModelSpec& model);

/// A slice keeps one layer of each shape. Throws RunFailure if the model cannot be split `world` ways.
DecoderPlan planTarget(const ModelSpec& model, int world, bool sliced);
/// Likewise, for a drafter that fits the target.
DecoderPlan planDrafter(const ModelSpec& model, const DecoderPlan& target);

/// sqrt(size), rounded to the model's type as transformers rounds it.
float roundedRoot(const ModelSpec& model, int size);

}  // namespace headcheck
