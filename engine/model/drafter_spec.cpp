#include <algorithm>

#include "engine/model/config_parts.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr int kMaxBlockSize = 1024;

DrafterSpec readZLabDrafter(const ConfigView& top) {
    const ConfigView dflash = top.child("dflash_config");
    DrafterSpec drafter{.format = DrafterFormat::ZLab, .algorithm = "dflash"};
    for (const int layer : dflash.integers({"target_layer_ids"})) {
        drafter.taps.push_back(std::min(layer, kMaxLayers) + 1);
    }
    drafter.maskToken = dflash.count({"mask_token_id"}, kMaxVocabulary, -1);
    drafter.blockSize = top.count({"block_size"}, kMaxBlockSize, dflash.count({"block_size"}, kMaxBlockSize, 16));
    drafter.sampleFromAnchor = dflash.flag("sample_from_anchor", top.flag("sample_from_anchor"));
    const ConfigView& scaled = dflash.has("input_embedding_scale") ? dflash : top;
    if (scaled.has("input_embedding_scale")) {
        drafter.embeddingScale = scaled.number({"input_embedding_scale"}, 1);
    }
    drafter.outputMultiplier = dflash.number({"output_multiplier"}, top.number({"output_multiplier"}, 1));
    return drafter;
}

DrafterSpec readSpeculatorsDrafter(const ConfigView& top) {
    const ConfigView speculators = top.child("speculators_config");
    DrafterSpec drafter{.format = DrafterFormat::Speculators, .algorithm = top.text({"speculators_model_type"})};
    drafter.taps = top.integers({"aux_hidden_state_layer_ids", "eagle_aux_hidden_state_layer_ids"});
    drafter.maskToken = top.count({"mask_token_id"}, kMaxVocabulary, -1);
    drafter.blockSize = top.count({"block_size"}, kMaxBlockSize, drafter.algorithm == "dflash" ? 8 : 0);
    drafter.sampleFromAnchor = top.flag("sample_from_anchor");
    drafter.verifier = speculators.child("verifier").text({"name_or_path"});
    const Json* methods = speculators.find("proposal_methods");
    if (methods && methods->is_array() && !methods->empty()) {
        drafter.speculativeTokens =
            ConfigView(methods->front(), "proposal_methods[0].").count({"speculative_tokens"}, kMaxBlockSize);
    }
    return drafter;
}

/// The masks that the drafter was trained with: a full layer sees its whole block, a sliding one is causal in it.
void setBlockMasks(std::vector<LayerSpec>& layers, const ConfigView& top) {
    const ConfigView dflash = top.child("dflash_config");
    const std::optional<bool> forced =
        top.has("is_causal") ? top.optionalFlag("is_causal") : dflash.optionalFlag("causal");
    const int forcedWindow = dflash.flag("use_swa") ? dflash.count({"swa_window_size"}, 1 << 30) : 0;
    for (LayerSpec& layer : layers) {
        layer.causal = forced.value_or(layer.type == AttentionType::Sliding && !top.flag("sliding_window_non_causal"));
        if (forcedWindow > 0) {
            layer.type = AttentionType::Sliding;
            layer.window = forcedWindow;
        }
    }
}

}  // namespace

void readDrafterSpec(ModelSpec& model, const ConfigView& top) {
    const bool namedDflash =
        std::ranges::any_of(model.architectures, [](const std::string& name) { return containsText(name, "DFlash"); });
    if (top.has("speculators_model_type")) {
        model.drafter = readSpeculatorsDrafter(top);
    } else if (top.has("dflash_config") || namedDflash) {
        model.drafter = readZLabDrafter(top);
    } else if (model.modelType.ends_with("_assistant")) {
        model.drafter = DrafterSpec{.format = DrafterFormat::Assistant, .algorithm = "mtp"};
        if (top.flag("use_ordered_embeddings")) {
            model.drafter->clusters = top.count({"num_centroids"}, kMaxVocabulary, 2048);
            model.drafter->chosenClusters = top.count({"centroid_intermediate_top_k"}, kMaxVocabulary, 32);
        }
    } else {
        return;
    }
    model.drafter->draftVocabulary = top.count({"draft_vocab_size"}, kMaxVocabulary, model.vocabulary);
    model.drafter->targetHiddenSize =
        top.count({"target_hidden_size", "backbone_hidden_size"}, kMaxWidth, model.hiddenSize);
    if (model.drafter->algorithm == "dflash" || model.drafter->algorithm == "dspark") {
        // These layers are Qwen3's whatever the model type says.
        model.family = Family::Qwen3;
        setBlockMasks(model.layers, top);
    }
}

}  // namespace headcheck
