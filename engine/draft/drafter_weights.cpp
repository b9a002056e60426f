#include "engine/draft/drafter_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/model/config_view.h"
#include "engine/runtime/run_failure.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr int kAssistantDrafts = 4;

bool isDflash2(const ModelSpec& drafter) {
    const ConfigView top(drafter.config(), "config.json: ");
    return std::ranges::any_of(drafter.architectures,
                               [](const std::string& name) { return containsText(name, "DFlash2"); }) ||
           top.child("dflash_config").has("conv_kernel_size") || top.child("dflash_config").has("selector_rank");
}

std::string whyAssistantMisfits(const ModelSpec& drafter, const ModelSpec& target) {
    const DrafterSpec& spec = *drafter.drafter;
    if (drafter.family != Family::Gemma4 || target.family != Family::Gemma4) {
        return "an assistant and its target must both be Gemma-4";
    }
    if (drafter.experts.count > 0 || drafter.perLayerInputSize > 0) {
        return "an assistant has neither experts nor per-layer inputs";
    }
    if (spec.targetHiddenSize != target.hiddenSize) {
        return fmt::format("it was made for a hidden size of {}, and the target's is {}", spec.targetHiddenSize,
                           target.hiddenSize);
    }
    if (drafter.vocabulary != target.vocabulary || spec.draftVocabulary != target.vocabulary) {
        return fmt::format("it has {} tokens, and the target has {}", spec.draftVocabulary, target.vocabulary);
    }
    if (spec.clusters > 0 &&
        (drafter.vocabulary % spec.clusters != 0 || spec.chosenClusters < 1 || spec.chosenClusters > spec.clusters)) {
        return fmt::format("it cannot choose {} of {} equal clusters of {} tokens", spec.chosenClusters, spec.clusters,
                           drafter.vocabulary);
    }
    for (const LayerSpec& layer : drafter.layers) {
        const auto source = std::find_if(target.layers.rbegin(), target.layers.rend(), [&](const LayerSpec& other) {
            return other.ownsCache() && other.type == layer.type;
        });
        if (source == target.layers.rend()) {
            return fmt::format("it reads the cache of a {} layer, and the target has none", nameOf(layer.type));
        }
        if (source->kvHeads != layer.kvHeads || source->headSize != layer.headSize) {
            return fmt::format("its {} layers read {} KV heads of {}, and the target's have {} of {}",
                               nameOf(layer.type), layer.kvHeads, layer.headSize, source->kvHeads, source->headSize);
        }
        if (layer.window > source->window) {
            return fmt::format("its window is {}, and the target keeps {} keys", layer.window, source->window);
        }
    }
    return {};
}

std::string whyDflashMisfits(const ModelSpec& drafter, const ModelSpec& target) {
    const DrafterSpec& spec = *drafter.drafter;
    const std::set<int> taps(spec.taps.begin(), spec.taps.end());
    if (drafter.hiddenSize != target.hiddenSize || spec.targetHiddenSize != target.hiddenSize) {
        return fmt::format("its hidden size is {}, and the target's is {}", drafter.hiddenSize, target.hiddenSize);
    }
    if (drafter.vocabulary != target.vocabulary || spec.draftVocabulary == 0 ||
        spec.draftVocabulary > target.vocabulary) {
        return fmt::format("it drafts {} of {} tokens, and the target has {}", spec.draftVocabulary, drafter.vocabulary,
                           target.vocabulary);
    }
    if (taps.empty() || taps.size() != spec.taps.size()) {
        return "its config must name the target's layers that it reads, each once";
    }
    if (*taps.begin() < 0 || *taps.rbegin() > std::ssize(target.layers)) {
        return fmt::format("it reads the output of layer {}, and the target has {} layers",
                           (*taps.begin() < 0 ? *taps.begin() : *taps.rbegin()) - 1, target.layers.size());
    }
    if (spec.maskToken < 0 || spec.maskToken >= target.vocabulary) {
        return "its mask_token_id is missing or outside the vocabulary";
    }
    return {};
}

std::string whyDrafterMisfits(const ModelSpec& drafter, const ModelSpec& target) {
    if (!drafter.drafter) {
        return "its config is neither a DFlash drafter's nor an assistant's";
    }
    if (isDflash2(drafter)) {
        return "it is a DFlash2 drafter, whose convolutions and candidate selector the engine does not have";
    }
    if (std::string reason = whyUnsupported(drafter); !reason.empty()) {
        return reason;
    }
    return (drafter.drafter->format == DrafterFormat::Assistant ? whyAssistantMisfits : whyDflashMisfits)(drafter,
                                                                                                          target);
}

DrafterWeights loadAssistant(const DecoderPlan& plan, int rank, WeightLoader& loader) {
    const ModelSpec& model = plan.model;
    const int hidden = model.hiddenSize;
    const std::int64_t targetHidden = model.drafter->targetHiddenSize;
    DrafterWeights weights{.decoder = loadLayers(plan, rank, loader)};
    weights.tapProjection = loader.matrix({{.module = "pre_projection", .rows = hidden, .columns = 2 * targetHidden}});
    weights.stateProjection = loader.matrix({{.module = "post_projection", .rows = targetHidden, .columns = hidden}});
    weights.decoder.head = loader.table(
        vocabularyPart(plan, rank, model.tiedEmbeddings ? "embed_tokens" : "lm_head", model.vocabulary, hidden));
    weights.decoder.suppressedTokens = loader.integers(model.suppressedTokens);
    if (const int clusters = model.drafter->clusters; clusters > 0) {
        weights.centroids =
            loader.matrix({{.module = "masked_embedding.centroids", .rows = clusters, .columns = hidden}});
        weights.tokensByCluster = loader.integers(loader.source().tokensByCluster(model.vocabulary));
    }
    return weights;
}

}  // namespace

DrafterWeights loadDrafter(const DecoderPlan& plan, int rank, WeightLoader& loader) {
    if (plan.isAssistant()) {
        return loadAssistant(plan, rank, loader);
    }
    const ModelSpec& model = plan.model;
    const DrafterSpec& drafter = *model.drafter;
    const int hidden = model.hiddenSize;
    DrafterWeights weights{.decoder = loadLayers(plan, rank, loader)};
    weights.tapProjection =
        loader.matrix({{.module = "fc", .rows = hidden, .columns = std::ssize(drafter.taps) * hidden}});
    weights.contextNorm = loader.vector("hidden_norm.weight", hidden);
    std::vector<MatrixPart> parts;
    for (const PlannedLayer& layer : plan.layers) {
        std::ranges::copy(keyValueParts(plan, layer, rank), std::back_inserter(parts));
    }
    weights.contextKeysAndValues = loader.matrix(parts);
    if (loader.source().has("embed_tokens")) {
        weights.decoder.embedding = loader.table(vocabularyPart(plan, rank, "embed_tokens", model.vocabulary, hidden));
    }
    if (loader.source().has("lm_head") || drafter.draftVocabulary != model.vocabulary) {
        weights.decoder.head = loader.matrix({vocabularyPart(plan, rank, "lm_head", drafter.draftVocabulary, hidden)});
    }
    weights.tokenOfColumn = loader.source().draftTokenIds(drafter.draftVocabulary, model.vocabulary);
    if (drafter.draftVocabulary == model.vocabulary && std::ranges::is_sorted(weights.tokenOfColumn)) {
        weights.tokenOfColumn = {};
    }
    return weights;
}

void checkDrafterFits(const ModelSpec& drafter, const ModelSpec& target, const std::filesystem::path& folder) {
    if (const std::string reason = whyDrafterMisfits(drafter, target); !reason.empty()) {
        throw RunFailure(ErrorKind::Refused,
                         fmt::format("The engine cannot run this drafter{}: {}.",
                                     folder.empty() ? "" : " (" + (folder / "config.json").string() + ")", reason),
                         "Choose a DFlash drafter or an assistant that was made for this model, or run without one.");
    }
}

int trainedDraftTokens(const DrafterSpec& drafter) {
    if (drafter.format == DrafterFormat::Assistant) {
        return kAssistantDrafts;
    }
    // Some configs propose as many tokens as the block has rows, which would run a row that was never trained.
    const int inBlock = std::max(drafter.blockSize - (drafter.sampleFromAnchor ? 0 : 1), 1);
    return drafter.speculativeTokens > 0 ? std::min(drafter.speculativeTokens, inBlock) : inBlock;
}

}  // namespace headcheck
