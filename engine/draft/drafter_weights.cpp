#include "engine/draft/drafter_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/runtime/run_failure.h"

namespace headcheck {
namespace {

std::string whyDrafterMisfits(const ModelSpec& drafter, const ModelSpec& target) {
    if (!drafter.drafter) {
        return "its config is not a DFlash drafter's";
    }
    if (std::string reason = whyUnsupported(drafter); !reason.empty()) {
        return reason;
    }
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

}  // namespace

DrafterWeights loadDrafter(const DecoderPlan& plan, int rank, WeightLoader& loader) {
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
    return weights;
}

void checkDrafterFits(const ModelSpec& drafter, const ModelSpec& target, const std::filesystem::path& folder) {
    if (const std::string reason = whyDrafterMisfits(drafter, target); !reason.empty()) {
        throw RunFailure(ErrorKind::Refused,
                         fmt::format("The engine cannot run this drafter{}: {}.",
                                     folder.empty() ? "" : " (" + (folder / "config.json").string() + ")", reason),
                         "Choose a DFlash drafter that was made for this model, or run without one.");
    }
}

int trainedDraftTokens(const DrafterSpec& drafter) {
    // Some configs propose as many tokens as the block has rows, which would run a row that was never trained.
    const int inBlock = std::max(drafter.blockSize - (drafter.sampleFromAnchor ? 0 : 1), 1);
    return drafter.speculativeTokens > 0 ? std::min(drafter.speculativeTokens, inBlock) : inBlock;
}

}  // namespace headcheck
