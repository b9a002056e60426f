#include <algorithm>

#include "app/verdict/stages/backend_choice.h"
#include "app/verdict/stages/refusal.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// What in the set-up a reason of vLLM's is about; empty if the reason says it all.
std::string causeOf(const Deployment& deployment, const LayerKind& kind, const std::string& reason) {
    if (reason == "head_size not supported") {
        return fmt::format("Their heads are {} wide.", kind.headSize);
    }
    if (reason == "non-causal attention not supported") {
        return kind.drafter ? "The drafter writes a block of tokens at once, so its attention is non-causal."
                            : fmt::format(
                                  "With a DFlash drafter, vLLM {} asks for non-causal attention in every layer, the "
                                  "target's too.",
                                  deployment.release->version);
    }
    if (reason.starts_with("partial multimodal")) {
        return std::string(kind.drafter ? "The drafter inherits the target's image attention, in which"
                                        : "In this model") +
               " image tokens see each other in both directions" +
               (deployment.modalities.empty() ? "; this release asks for that even with images turned off." : ".");
    }
    if (reason == "kv_cache_dtype not supported") {
        return fmt::format("The cache type is {}.", kind.kvCacheDtype);
    }
    if (reason == "dtype not supported") {
        return fmt::format("The model runs in {}.", deployment.dtype);
    }
    if (reason == "block_size not supported") {
        return fmt::format("The block size is {}.", deployment.blockSize.value_or(0));
    }
    if (reason == "compute capability not supported") {
        return fmt::format("The {} has compute capability {}.{}.", deployment.gpu.shortName(),
                           deployment.gpu.capability / 10, deployment.gpu.capability % 10);
    }
    if (reason.ends_with("sinks not supported") || reason == "sink setting not supported") {
        return "They have attention sinks.";
    }
    if (reason.ends_with("MLA not supported")) {
        return kind.mla ? "They use latent attention (MLA)."
                        : "That backend is for latent attention (MLA), which they do not use.";
    }
    return reason == "sparse not supported" ? "Their attention is sparse." : "";
}

}  // namespace

std::vector<std::string> flagsBehind(const LayerVerdict& row) {
    if (row.kind.drafter && row.chooser != Chooser::Target) {
        return {"speculative-config.attention_backend", "speculative-config"};
    }
    return {"attention-backend", "attention-config"};
}

std::string explainRefusal(const Deployment& deployment, const LayerVerdict& row,
                           const std::vector<std::string>& reasons) {
    std::string text;
    for (const std::string& reason : reasons) {
        const std::string cause = causeOf(deployment, row.kind, reason);
        text += cause.empty() ? "" : cause + " ";
    }
    if (row.chooser == Chooser::Model) {
        text += fmt::format("vLLM itself sets {} for a model with two head sizes. ", row.forced);
    } else if (row.chooser == Chooser::Target) {
        text += fmt::format("Here the drafter has to use the target's backend, {}. ", row.forced);
    }
    std::vector<std::string> others;
    for (const Cell& cell : row.cells) {
        if (cell.state == CellState::Accepts) {
            others.push_back(cell.backend);
        }
    }
    return text + (others.empty() ? fmt::format("No backend of vLLM {} takes them like this on the {}.",
                                                deployment.release->version, deployment.gpu.shortName())
                                  : fmt::format("{} would take them.", inProse(others, "or")));
}

}  // namespace headcheck
