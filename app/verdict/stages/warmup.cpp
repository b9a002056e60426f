#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "app/catalog/model.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/stages/backend_choice.h"
#include "app/verdict/stages/refusal.h"
#include "app/verdict/stages/stages.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

void checkFlexBlock(const Deployment& deployment, const LayerVerdict& row, const MemoryPlan& memory,
                    const Refuser& refuse) {
    const auto uneven = std::ranges::find_if(memory.groups, [](const CacheGroup& group) {
        return group.blockTokens > 0 && !std::has_single_bit(static_cast<std::uint64_t>(group.blockTokens));
    });
    if (uneven != memory.groups.end() && deployment.arg("attention-config", "flex_attn_kv_block_size").is_null()) {
        refuse({"flex-block-size", "FLEX_ATTENTION needs blocks whose size is a power of two",
                fmt::format("The cache's blocks hold {} tokens here.", uneven->blockTokens), flagsBehind(row)},
               "flex_block_power_of_two", uneven->blockTokens, "None");
    }
}

/// The start of the list of layers in the cache group that an assistant joins: that of the last layer with a cache.
/// vLLM deals a kind's layers out to its groups in turn.
std::string layersBesideAssistant(const Deployment& deployment, const LayerKind& kind) {
    const auto ownersOf = [](const LayerKind& each) { return std::max(1, each.count() - each.sharedKvLayers); };
    const int owners = ownersOf(kind);
    int groupSize = owners;
    for (const LayerKind& each : deployment.layerKinds) {
        if (!each.drafter && deployment.hybridKvCacheManager) {
            groupSize = std::min(groupSize, ownersOf(each));
        }
    }
    const int groups = (owners + groupSize - 1) / groupSize;
    std::string names;
    for (int place = (owners - 1) % groups; place < owners; place += groups) {
        names += fmt::format("'{}model.layers.{}.self_attn.attn', ", deployment.multimodal ? "language_model." : "",
                             kind.layers[place]);
    }
    return "[" + names + "...]";
}

/// An assistant's layers join the target's groups, and these builders want one count of query heads in a group.
void checkAssistantHeads(const Deployment& deployment, const Verdict& verdict, const Refuser& refuse) {
    const LayerVerdict* target = verdict.layer("target.sliding");
    const LayerVerdict* drafter = verdict.layer("drafter.sliding");
    if (target == nullptr || drafter == nullptr || drafter->kind.sharedKvLayers == 0 ||
        deployment.release->has("groups_by_head_count") || drafter->backend != target->backend ||
        (target->backend != "TRITON_ATTN" && target->backend != "FLASHINFER") ||
        drafter->kind.queryHeads == target->kind.queryHeads) {
        return;
    }
    std::vector heads{target->kind.queryHeads / deployment.tensorParallel,
                      drafter->kind.queryHeads / deployment.tensorParallel};
    std::ranges::stable_sort(heads, {}, [](int count) { return count % 8; });  // The order of a small set in Python.
    refuse(
        {"assistant-head-count",
         "The assistant has another number of heads than the target",
         fmt::format(
             "It has {} and the target {}. They share a cache group, and in vLLM {} {} takes one number for a group.",
             drafter->kind.queryHeads, target->kind.queryHeads, deployment.release->version, target->backend),
         {"speculative-config"}},
        "group_head_counts", fmt::format("{{{}}}", fmt::join(heads, ", ")),
        layersBesideAssistant(deployment, target->kind));
}

/// vLLM knows the block's size only once it has planned the cache.
void checkAlignedStates(const Deployment& deployment, const MemoryPlan& memory, const Refuser& refuse) {
    if (!alignsStates(deployment) || memory.groups.empty()) {
        return;
    }
    const std::int64_t block = std::ranges::max(memory.groups, {}, &CacheGroup::blockTokens).blockTokens;
    if (block > deployment.maxNumBatchedTokens) {
        refuse({"state-block-exceeds-budget",
                "One block does not fit the token budget",
                fmt::format("With prefix caching, a prefill of this model goes in whole blocks of {} tokens.",
                            withThousands(block)),
                {"max-num-batched-tokens", "enable-prefix-caching"}},
               "state_block_exceeds_budget", block, deployment.maxNumBatchedTokens);
    }
    if (deployment.variable("VLLM_USE_V2_MODEL_RUNNER") == "1") {
        refuse({"runner-unsupported",
                "The V2 model runner cannot run this set-up",
                "In this release it has no prefix caching for recurrent layers.",
                {"VLLM_USE_V2_MODEL_RUNNER", "enable-prefix-caching"}},
               "v2_lacks_aligned_states");
    }
}

/// One group of unlike layers keeps a description for each, and has none for a layer that borrows its cache.
void checkSharedLayers(const Deployment& deployment, const Refuser& refuse) {
    const std::vector<LayerKind>& kinds = deployment.layerKinds;
    const Release& release = *deployment.release;
    const auto firstShared = [](const LayerKind& kind) {
        return kind.sharedKvLayers > 0 ? std::pair(kind.drafter, kind.layers[kind.count() - kind.sharedKvLayers])
                                       : std::pair(true, kMaxLayers);
    };
    if (deployment.hybridKvCacheManager || !release.has("shared_layers_lack_spec") ||
        (deployment.runner == Runner::V2 && !release.has("v2_shares_kv")) ||
        std::ranges::adjacent_find(kinds, std::not_equal_to{}, &LayerKind::headSize) == kinds.end()) {
        return;
    }
    const auto [drafter, layer] = firstShared(std::ranges::min(kinds, {}, firstShared));
    if (layer < kMaxLayers) {
        refuse.withError({"shared-cache-without-manager",
                          "Layers that share a cache need the hybrid cache manager",
                          "Without it all layers form one group, in which this release does not find those that read "
                          "another layer's cache.",
                          {"disable-hybrid-kv-cache-manager"}},
                         fmt::format("KeyError: '{}.layers.{}.self_attn.attn'",
                                     drafter                 ? "draft_model"
                                     : deployment.multimodal ? "language_model.model"
                                                             : "model",
                                     layer));
    }
}

void checkRecurrentStates(const Deployment& deployment, const Refuser& refuse) {
    if (deployment.runner == Runner::V2 && deployment.release->has("v2_caches_attention_only") &&
        hasRecurrentLayers(deployment.model->spec)) {
        refuse.withError({"runner-unsupported",
                          "The V2 model runner cannot run this set-up",
                          "In this release it has no cache for the states of recurrent layers.",
                          {"VLLM_USE_V2_MODEL_RUNNER"}},
                         "AssertionError");
    }
}

}  // namespace

std::string builderError(const Deployment& deployment, const LayerKind& kind, const std::string& backend) {
    const Release& release = *deployment.release;
    if (backend == "TURBOQUANT" && release.has("turboquant_passes_for_unquantized") &&
        (deployment.runner == Runner::V1 || kind.window > 0)) {  // V2 makes an exception for full layers.
        const char* presets = "turboquant_k8v4, turboquant_4bit_nc, turboquant_k3v4_nc, turboquant_3bit_nc";
        return release.message("turboquant_unknown_type", {"'auto'", presets}).value_or("");
    }
    if (backend != "FLASHINFER") {
        return "";
    }
    const int capability = deployment.gpu.capability;
    std::optional<std::string> error;
    if (kind.kvCacheDtype == "nvfp4") {
        error = release.message("flashinfer_nvfp4_unfinished");
        error = error || capability / 10 == 10 ? error : release.message("flashinfer_nvfp4_gpu");
    }
    if (kind.kvCacheDtype.ends_with("float16") && kind.kvCacheDtype != deployment.dtype) {
        error = "AssertionError";  // An unquantized cache must have the model's dtype.
    }
    if (!error && kind.window > 0 && capability == 90) {
        error = release.message("flashinfer_windows_on_hopper");
    }
    return error.value_or("");
}

void warmUp(const Deployment& deployment, Verdict& verdict) {
    if (verdict.memory) {
        checkAlignedStates(deployment, *verdict.memory, Refuser(*deployment.release, verdict, Stage::Memory));
    }
    const Refuser refuse(*deployment.release, verdict, Stage::Warmup);
    checkSharedLayers(deployment, refuse);
    checkRecurrentStates(deployment, refuse);
    for (const LayerVerdict& row : verdict.layers) {
        if (std::string error = builderError(deployment, row.kind, row.backend); !error.empty()) {
            Finding finding = blockerOf(
                {"backend-fails-at-warmup",
                 fmt::format("{} gives up on {} at warm-up", row.backend, row.kind.description()),
                 "vLLM's selector lets it through, and it refuses only once the weights are loaded.", flagsBehind(row)},
                Stage::Warmup, std::move(error));
            finding.layer = row.kind.key;
            verdict.add(std::move(finding));
        }
    }
    checkAssistantHeads(deployment, verdict, refuse);
    const auto flex = std::ranges::find(verdict.layers, "FLEX_ATTENTION", &LayerVerdict::backend);
    if (flex != verdict.layers.end() && verdict.memory) {
        checkFlexBlock(deployment, *flex, *verdict.memory, refuse);
    }
}

}  // namespace headcheck
