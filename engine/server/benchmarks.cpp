#include <algorithm>
#include <array>
#include <cmath>

#include "engine/measure/attention_bench.h"
#include "engine/measure/statistics.h"
#include "engine/server/session.h"
#include "engine/server/stock_configs.h"
#include "engine/server/tasks.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

enum class Figure { Prefill, Decode, Round, Verify };

struct BenchStep {
    const char* name;
    Figure figure;
    bool experts = false;
    StockFormat format = StockFormat::Bf16;
    int promptTokens = 4096;
    int batch = 1;
    int drafts = 0;
    bool assistant = false;
};

constexpr std::array<BenchStep, 19> kBenchSteps = {{
    {.name = "31b_decode_4k", .figure = Figure::Decode},
    {.name = "31b_decode_b16", .figure = Figure::Decode, .promptTokens = 128, .batch = 16},
    {.name = "31b_prefill_4k", .figure = Figure::Prefill},
    {.name = "31b_dflash_round_4k", .figure = Figure::Round, .drafts = 15},
    {.name = "26b_decode_4k", .figure = Figure::Decode, .experts = true},
    {.name = "26b_prefill_4k", .figure = Figure::Prefill, .experts = true},
    {.name = "31b_fp8_decode_4k", .figure = Figure::Decode, .format = StockFormat::Fp8},
    {.name = "31b_int4_decode_4k", .figure = Figure::Decode, .format = StockFormat::Int4},
    {.name = "31b_int4_verify8_4k", .figure = Figure::Verify, .format = StockFormat::Int4, .drafts = 7},
    {.name = "31b_assistant_round_4k", .figure = Figure::Round, .drafts = 4, .assistant = true},
    {.name = "31b_fp8_prefill_512", .figure = Figure::Prefill, .format = StockFormat::Fp8, .promptTokens = 512},
    {.name = "31b_fp8_prefill_4k", .figure = Figure::Prefill, .format = StockFormat::Fp8},
    {.name = "31b_fp8_decode_b64",
     .figure = Figure::Decode,
     .format = StockFormat::Fp8,
     .promptTokens = 128,
     .batch = 64},
    {.name = "31b_awq_decode_4k", .figure = Figure::Decode, .format = StockFormat::Awq},
    {.name = "31b_awq_decode_b64",
     .figure = Figure::Decode,
     .format = StockFormat::Awq,
     .promptTokens = 128,
     .batch = 64},
    {.name = "31b_awq_dflash_b16",
     .figure = Figure::Round,
     .format = StockFormat::Awq,
     .promptTokens = 1024,
     .batch = 16,
     .drafts = 15},
    {.name = "31b_awq_prefill_512", .figure = Figure::Prefill, .format = StockFormat::Awq, .promptTokens = 512},
    {.name = "31b_awq_prefill_4k", .figure = Figure::Prefill, .format = StockFormat::Awq},
    {.name = "31b_awq_prefill_64x128",
     .figure = Figure::Prefill,
     .format = StockFormat::Awq,
     .promptTokens = 128,
     .batch = 64},
}};

constexpr int kTimedSteps = 32;
constexpr int kTimedPrefills = 3;

bool isAskedFor(std::string_view name, const std::vector<std::string>& only) {
    return only.empty() || std::ranges::any_of(only, [&](const std::string& part) { return containsText(name, part); });
}

RunRequest benchStepRequest(const BenchStep& step, const RunRequest& given) {
    return {.target = ModelChoice{.origin = WeightOrigin::Synthetic,
                                  .config = step.experts ? gemma26bConfig() : gemma31bConfig(step.format)},
            .drafter = ModelChoice{.origin = step.drafts > 0 ? WeightOrigin::Synthetic : WeightOrigin::None},
            .draftTokens = step.drafts,
            .stockAssistant = step.assistant,
            .device = given.device,
            .asGpu = given.asGpu,
            .ranks = given.ranks,
            .placement = given.placement,
            .slicing = given.slicing == Slicing::Always ? Slicing::Always : Slicing::Never,
            .attention = given.attention,
            .fp8Cache = given.fp8Cache,
            .prefillChunk = given.prefillChunk,
            .prompts = {{.length = step.promptTokens}},
            .batch = step.batch,
            .newTokens = step.figure == Figure::Prefill ? 1 : kTimedSteps + 1,
            .measure = {.errors = false}};
}

/// With a profile asked for, it adds those of the step's own phases to `profiles`. The first step's notes say what
/// holds for all.
double timeBenchStep(ModelStore& store, const BenchStep& step, const RunRequest& given, const RunChannel& quiet,
                     std::vector<Profile>& profiles, std::vector<std::string>& notes) {
    RunRequest request = benchStepRequest(step, given);
    std::vector<double> prefills;
    while (step.figure == Figure::Prefill && prefills.size() + 1 < kTimedPrefills) {
        prefills.push_back(*generate(store, request, quiet).timing.prefillMs);
    }
    request.measure.profile = given.measure.profile;
    const RunResult run = generate(store, request, quiet);
    prefills.push_back(*run.timing.prefillMs);
    if (notes.empty() && (request.ranks > 1 || run.info.extrapolated)) {
        notes = run.info.notes;
    }
    const auto phaseMs = [&](Phase phase, std::optional<double> ms) {
        std::ranges::copy_if(run.profiles, std::back_inserter(profiles),
                             [&](const Profile& profile) { return profile.phase == phase; });
        return ms.value();
    };
    if (step.figure == Figure::Prefill) {
        return phaseMs(Phase::Prefill, medianOf(prefills));
    }
    if (step.figure == Figure::Decode) {
        return phaseMs(Phase::Decode, run.timing.decodeMs);
    }
    const double draftMs = step.figure == Figure::Round ? phaseMs(Phase::Draft, run.timing.draftMs) : 0;
    return draftMs + phaseMs(Phase::Verify, run.timing.verifyMs);
}

void requireGpu(ModelStore& store, const RunRequest& request) {
    if (store.devices().first(request).facts().kind != kernels::DeviceKind::Cuda) {
        throw RunFailure(ErrorKind::Refused, "The benchmarks need a GPU.",
                         "`headcheck run` times a model on the CPU too.");
    }
}

RunResult startBenchmark(ModelStore& store, const RunRequest& request, const RunChannel& channel) {
    const bool steps = request.task == Task::BenchSteps;
    RunResult result{.info = RunInfo{.device = store.devices().first(request).hardware().name,
                                     .asGpu = request.asGpu.name,
                                     .weights = "synthetic",
                                     .extrapolated = steps && request.slicing == Slicing::Always,
                                     .ranks = steps ? request.ranks : 1}};
    channel.report(result.info);
    return result;
}

BenchRow attentionRow(std::string_view name, const AttentionTiming& timing) {
    BenchRow row{
        .name = std::string(name), .backend = std::string(kernels::nameOf(timing.backend)), .refusal = timing.refusal};
    if (row.refusal.empty()) {
        row.ms = timing.microseconds / 1000;
        row.nmse = timing.nmse;
    }
    return row;
}

/// On a GPU, `reference` is the yardstick and not a contender.
std::vector<BenchRow> timeEveryBackend(kernels::Device& device, const TimedShape& call) {
    AttentionBench bench(device, {.queries = call.queries,
                                  .keys = call.keys,
                                  .queryHeads = call.heads,
                                  .kvHeads = call.kvHeads,
                                  .headSize = call.headSize,
                                  .mask = {.causal = call.causal, .window = call.window},
                                  .scale = 1 / std::sqrt(static_cast<float>(call.headSize))});
    std::vector<BenchRow> rows;
    for (const kernels::AttentionBackend backend : kernels::kAttentionBackends) {
        if ((backend == kernels::AttentionBackend::Reference) != device.attentionDevice().cuda) {
            rows.push_back(attentionRow(call.name, bench.time(backend)));
        }
    }
    return rows;
}

}  // namespace

RunResult benchSteps(ModelStore& store, const RunRequest& request, const RunChannel& channel) {
    requireGpu(store, request);
    RunResult result = startBenchmark(store, request, channel);
    const RunChannel quiet{.cancelled = channel.cancelled};
    for (const BenchStep& step : kBenchSteps) {
        if (!isAskedFor(step.name, request.only)) {
            continue;
        }
        channel.report(Progress{step.name, static_cast<double>(&step - kBenchSteps.data()) / kBenchSteps.size()});
        BenchRow row{.name = step.name};
        try {
            row.ms = timeBenchStep(store, step, request, quiet, row.profiles, result.info.notes);
        } catch (const RunFailure& failure) {
            if (failure.error().kind != ErrorKind::OutOfMemory && failure.error().kind != ErrorKind::Refused) {
                throw;
            }
            row.refusal = failure.what();
        }
        channel.report(result.rows.emplace_back(row));
    }
    return result;
}

RunResult benchAttention(ModelStore& store, const RunRequest& request, const RunChannel& channel) {
    if (request.shapes.empty()) {
        requireGpu(store, request);
    }
    RunResult result = startBenchmark(store, request, channel);
    store.unload();
    for (const TimedShape& call : request.shapes) {
        channel.report(Progress{call.name, static_cast<double>(&call - request.shapes.data()) /
                                               static_cast<double>(request.shapes.size())});
        for (const BenchRow& row : timeEveryBackend(store.devices().first(request), call)) {
            channel.report(result.rows.emplace_back(row));
        }
    }
    std::vector<std::string> names;
    for (const AttentionShape& shape : attentionShapes()) {
        if (request.shapes.empty() && isAskedFor(shape.name, request.only)) {
            names.emplace_back(shape.name);
        }
    }
    const auto addRow = [&](const AttentionShape& shape, const AttentionTiming& timing) {
        channel.report(result.rows.emplace_back(attentionRow(shape.name, timing)));
    };
    for (const std::string& name : names) {
        channel.report(Progress{name, static_cast<double>(result.rows.size()) / static_cast<double>(names.size())});
        benchAttention(store.devices().first(request), backendNamed(request.attention), name, addRow);
    }
    return result;
}

}  // namespace headcheck
