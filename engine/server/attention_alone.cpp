#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/measure/attention_probe.h"
#include "engine/runtime/arena.h"
#include "engine/runtime/kv_cache.h"
#include "engine/server/session.h"
#include "engine/server/tasks.h"

namespace headcheck {
namespace {

constexpr std::size_t kRotatedCacheBytes = std::size_t{256} << 20;

kernels::AttentionProblem loneProblem(const LayerSpec& layer, const RunRequest& request, Phase phase, int context,
                                      const kernels::Device& device) {
    const int batch = phase == Phase::Prefill ? 1 : std::max(request.batch, 1);
    const int pages = (context + kPageTokens - 1) / kPageTokens;
    return {.batch = batch,
            .queries = phase == Phase::Prefill ? std::min(context, 4096) : 1,
            .maxKeys = context,
            .queryHeads = std::max(layer.heads / request.ranks, 1),
            .kvHeads = std::max(layer.kvHeads / request.ranks, 1),
            .headSize = layer.headSize,
            .scale = static_cast<float>(layer.scale),
            .mask = {.causal = layer.causal, .window = layer.window},
            .cache = {attentionTypeOf(request.fp8Cache ? kernels::DataType::Fp8 : device.activationType()), kPageTokens,
                      pages, batch * pages},
            .activations = attentionTypeOf(device.activationType())};
}

/// Calls on random tensors, with enough copies of the cache that the processor's own cannot hold them.
std::vector<AttentionCall> randomCalls(const kernels::AttentionProblem& problem, int layers, Arena& arena) {
    kernels::Device& device = arena.device();
    std::uint64_t seed = 0;
    const auto random = [&](kernels::DataType type, std::int64_t rows, std::int64_t columns, float bound) {
        const kernels::Tensor tensor = arena.take(type, rows, columns);
        device.run(kernels::Fill{.target = tensor, .low = -bound, .high = bound, .seed = ++seed});
        return tensor.data;
    };
    const auto integers = [&](const std::vector<std::int32_t>& values) {
        const kernels::Tensor tensor = arena.integers(std::ssize(values));
        device.write(tensor, values);
        return tensor.row<std::int32_t>();
    };
    std::vector<std::int32_t> pages(problem.cache.poolPages);
    std::iota(pages.begin(), pages.end(), 0);
    const std::int64_t rows = std::int64_t{problem.batch} * problem.queries;
    const std::int64_t width = std::int64_t{problem.queryHeads} * problem.headSize;
    const float queryBound = 3 / (problem.scale * std::sqrt(static_cast<float>(problem.headSize)));
    const auto workspaceWords =
        static_cast<std::int64_t>(kernels::attentionWorkspaceBytes(device.attentionDevice()) / 4 + 1);
    AttentionCall call{.problem = problem,
                       .tensors = {.query = random(device.activationType(), rows, width, queryBound),
                                   .output = random(device.activationType(), rows, width, 0),
                                   .pageTable = integers(pages),
                                   .lengths = integers(std::vector(problem.batch, problem.maxKeys)),
                                   .workspace = random(kernels::DataType::I32, 1, workspaceWords, 0)}};
    const kernels::DataType stored =
        problem.cache.type == kernels::AttentionType::Fp8 ? kernels::DataType::Fp8 : device.activationType();
    const std::int64_t pageSize = std::int64_t{kPageTokens} * problem.kvHeads * problem.headSize;
    const std::size_t enough = arena.bytes() + kRotatedCacheBytes;
    std::vector<AttentionCall> calls;
    while (std::ssize(calls) < std::min(layers, 16) && arena.bytes() < enough) {
        call.tensors.keys = random(stored, problem.cache.poolPages, pageSize, 1);
        call.tensors.values = random(stored, problem.cache.poolPages, pageSize, 1);
        calls.push_back(call);
    }
    return calls;
}

std::vector<BackendResult> timeKindAlone(const LayerGroup& kind, const RunRequest& request, Phase phase, int context,
                                         kernels::Device& device) {
    const std::string name = fmt::format("target.{}", kind.name());
    const kernels::AttentionProblem problem = loneProblem(kind.shape, request, phase, context, device);
    const kernels::AttentionBackend reference = kernels::AttentionBackend::Reference;
    const std::vector<std::string> reasons = kernels::supports(reference, problem, device.attentionDevice());
    if (!reasons.empty()) {
        return {
            {.kind = name, .backend = std::string(kernels::nameOf(reference)), .phase = phase, .refusals = reasons}};
    }
    Arena arena(device, Arena::Mode::Allocate);
    const bool onGpu = device.facts().kind == kernels::DeviceKind::Cuda;
    std::vector<AttentionCall> calls = randomCalls(problem, onGpu ? static_cast<int>(kind.layers.size()) : 1, arena);
    calls.back().backend =
        backendNamed(request.attention).value_or(kernels::bestAttentionBackend(problem, device.attentionDevice()));
    return compareBackends(device, calls, name, phase);
}

}  // namespace

RunResult timeAttentionAlone(ModelStore& store, const RunRequest& request, const ChosenModel& model,
                             const RunChannel& channel) {
    store.unload();
    kernels::Device& device = store.devices().first(request);
    const Prompt prompt = request.prompts.empty() ? Prompt{} : request.prompts.front();
    const int given = prompt.tokenIds.empty() ? prompt.length : static_cast<int>(prompt.tokenIds.size());
    const int context = given > 0 ? given : device.facts().kind == kernels::DeviceKind::Cuda ? 4096 : 128;
    RunResult result{.info = {.device = device.hardware().name,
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
    std::vector<LayerGroup> kinds = model.spec.layerKinds();
    std::erase_if(kinds, [](const LayerGroup& kind) { return kind.cacheOwners == 0 || kind.shape.heads == 0; });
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
    result.errors = worstErrors(result.backends);
    return result;
}

}  // namespace headcheck
