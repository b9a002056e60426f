#include <fmt/format.h>

#include <algorithm>

#include "engine/measure/attention_bench.h"
#include "engine/server/session.h"
#include "engine/server/tasks.h"

namespace headcheck {
namespace {

constexpr int kMostLoneQueries = 4096;
constexpr double kSecondsForEachBackend = 0.03;

std::vector<BackendResult> timeKindAlone(const LayerGroup& kind, const RunRequest& request, Phase phase, int context,
                                         kernels::Device& device) {
    const LayerSpec& layer = kind.shape;
    if (layer.heads % request.ranks != 0) {
        throw RunFailure(
            ErrorKind::Refused,
            fmt::format("The target's {} attention heads cannot be split over {} ranks.", layer.heads, request.ranks));
    }
    AttentionBench bench(
        device, {.batch = phase == Phase::Prefill ? 1 : std::max(request.batch, 1),
                 .queries = phase == Phase::Prefill ? std::min(context, kMostLoneQueries) : 1,
                 .keys = context,
                 .queryHeads = layer.heads / request.ranks,
                 .kvHeads = std::max(layer.kvHeads / request.ranks, 1),
                 .headSize = layer.headSize,
                 .mask = {.causal = layer.causal, .window = layer.window},
                 .scale = static_cast<float>(layer.scale),
                 .cacheType = request.fp8Cache ? kernels::AttentionType::Fp8 : kernels::AttentionType::Bfloat16});
    std::optional<kernels::AttentionBackend> chosen = backendNamed(request.attention);
    std::vector<BackendResult> results;
    for (const kernels::AttentionBackend backend : kernels::kAttentionBackends) {
        const AttentionTiming timing = bench.time(backend, kSecondsForEachBackend);
        BackendResult& result = results.emplace_back(
            BackendResult{fmt::format("target.{}", kind.name()), std::string(kernels::nameOf(backend)), phase});
        if (!timing.refusal.empty() && backend == backendNamed(request.attention)) {
            throw RunFailure(ErrorKind::Refused, fmt::format("The {} backend refuses {}: {}.", result.backend,
                                                             result.kind, timing.refusal));
        }
        if (!timing.refusal.empty()) {
            result.refusals = {timing.refusal};
            continue;
        }
        // As in a run, the choice is the first of our own backends that takes the layer.
        if (!chosen && backend != kernels::AttentionBackend::Cudnn) {
            chosen = backend;
        }
        result.chosen = chosen == backend;
        result.us = timing.microseconds;
        result.nmse = timing.nmse;
    }
    return results;
}

}  // namespace

RunResult timeAttentionAlone(ModelStore& store, const RunRequest& request, const ChosenModel& model,
                             const RunChannel& channel) {
    store.unload();
    kernels::Device& device = store.devices().first(request);
    const Prompt prompt = request.prompts.empty() ? Prompt{} : request.prompts.front();
    const int given = prompt.tokenIds.empty() ? prompt.length : static_cast<int>(prompt.tokenIds.size());
    const int context = given > 0 ? given : device.facts().kind == kernels::DeviceKind::Cuda ? 4096 : 128;
    RunResult result{.info = RunInfo{.device = device.hardware().name,
                                     .asGpu = request.asGpu.name,
                                     .weights = "synthetic",
                                     .attentionOnly = true,
                                     .layers = static_cast<int>(model.spec.layers.size()),
                                     .ranks = request.ranks,
                                     .batch = std::max(request.batch, 1),
                                     .promptTokens = context,
                                     .notes = {"Only attention ran, on random tensors of each layer kind's shape."}}};
    if (model.spec.hasSinks || model.spec.attentionSoftCap > 0) {
        result.info.notes.emplace_back("The model's attention sinks or soft cap are left out.");
    }
    if (request.drafter.origin != WeightOrigin::None) {
        result.info.notes.emplace_back("The drafter's layers are left out.");
    }
    std::vector<LayerGroup> kinds = model.spec.layerKinds();
    std::erase_if(kinds, [](const LayerGroup& kind) {
        return kind.cacheOwners == 0 || kind.shape.heads == 0 || kind.shape.headSize == 0;
    });
    if (kinds.empty()) {
        throw RunFailure(ErrorKind::Refused, "This model's config shows no attention layer.");
    }
    channel.report(result.info);
    for (const LayerGroup& kind : kinds) {
        for (const Phase phase : {Phase::Prefill, Phase::Decode}) {
            for (const BackendResult& backend : timeKindAlone(kind, request, phase, context, device)) {
                channel.report(result.backends.emplace_back(backend));
                if (backend.chosen && phase == Phase::Decode) {
                    result.info.backends.push_back(
                        {backend.kind, backend.backend, static_cast<int>(kind.layers.size()), kind.shape.headSize});
                }
            }
        }
    }
    return result;
}

}  // namespace headcheck
