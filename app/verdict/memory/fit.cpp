#include "app/verdict/memory/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/support/text.h"

namespace headcheck {
namespace {

using Fit = MemoryPlan::Fit;

/// What CUDA itself holds when vLLM first looks at the GPU.
constexpr ByteRange kCudaContext = {0.25 * kGib, 0.45 * kGib, 0.6 * kGib};

/// As Python prints round(bytes / 2**30, 2).
std::string pythonGib(double bytes) {
    std::string text = fmt::format("{:.2f}", bytes / kGib);
    text.erase(text.size() - (text.back() == '0' ? 1 : 0));
    return text;
}

ByteRange lessBytes(const ByteRange& room, const ByteRange& taken) {
    return {room.low - taken.high, room.likely - taken.likely, room.high - taken.low};
}

ByteRange exactBytes(double bytes) {
    return {bytes, bytes, bytes};
}

std::string rangeText(const ByteRange& range) {
    return range.low == range.high
               ? formatBytes(range.likely)
               : fmt::format("about {} ({:.1f} to {:.1f})", formatBytes(std::max(range.likely, 0.0)),
                             std::max(range.low, 0.0) / kGib, std::max(range.high, 0.0) / kGib);
}

class FitJudge {
public:
    FitJudge(const Deployment& deployment, MemoryPlan& plan, const Footprint& footprint, Verdict& verdict)
        : deployment_(deployment),
          release_(*deployment.release),
          plan_(plan),
          footprint_(footprint),
          verdict_(verdict),
          total_(exactBytes(plan.totalBytes)),
          sizedByFlag_(deployment.kvCacheMemoryBytes.value_or(0) != 0 ||
                       (deployment.args.contains("num-gpu-blocks-override") && plan.cacheGiven)) {}

    void run() {
        checkFreeMemory();
        // Where the cache's size is the operator's, its check is exact, and stands whatever the weights take.
        const bool loads = checkWeights();
        if ((loads || sizedByFlag_) && checkCache()) {
            checkStateBlocks();
        }
        if (plan_.fit != Fit::DoesNotFit) {
            checkTotal();
        }
    }

private:
    Fit fitOf(double needed, const ByteRange& room) {
        plan_.probablyFits = plan_.probablyFits && needed <= room.likely;
        return needed <= room.low ? Fit::Fits : needed <= room.high ? Fit::Uncertain : Fit::DoesNotFit;
    }

    /// False if it is a blocker.
    bool report(Fit fit, Finding finding, const char* doubtfulTitle, bool exact = false) {
        finding.evidence = exact ? Evidence::Recorded : Evidence::Estimated;
        if (fit == Fit::Uncertain) {
            finding.severity = Severity::Warning;
            finding.title = doubtfulTitle;
        }
        verdict_.add(std::move(finding));
        plan_.fit = std::max(plan_.fit, fit);
        plan_.probablyFits = plan_.probablyFits && fit != Fit::DoesNotFit;
        return fit != Fit::DoesNotFit;
    }

    void checkFreeMemory() {
        if (hasExtensibleCache(deployment_) || deployment_.gpuMemoryUtilization > 1) {
            return;
        }
        const ByteRange free = lessBytes(total_, kCudaContext);
        const Fit fit = fitOf(plan_.requestedBytes, free);
        if (fit == Fit::Fits) {
            return;
        }
        const std::string utilization =
            deployment_.gpuMemoryUtilization == 1 ? "1.0" : fmt::format("{}", deployment_.gpuMemoryUtilization);
        report(fit,
               {.id = "utilization-too-high",
                .stage = Stage::Memory,
                .title = "More memory is asked for than is free",
                .explanation = fmt::format("A utilization of {} asks for {}. CUDA's own context leaves {} free.",
                                           utilization, formatBytes(plan_.requestedBytes), rangeText(free)),
                .error = release_
                             .message("free_memory_too_low",
                                      {"cuda:0", pythonGib(std::min(free.likely, plan_.requestedBytes)),
                                       pythonGib(plan_.totalBytes), utilization, pythonGib(plan_.requestedBytes)})
                             .value_or(""),
                .flags = {"gpu-memory-utilization"}},
               "More memory may be asked for than is free");
    }

    bool checkWeights() {
        const double least = footprint_.weights.low + footprint_.drafter.low;
        if (least + kCudaContext.low <= plan_.totalBytes) {
            return true;
        }
        return report(Fit::DoesNotFit,
                      {.id = "weights-do-not-fit",
                       .stage = Stage::Memory,
                       .title = "The weights do not fit",
                       .explanation = fmt::format("The weights take {} of each GPU, and the {} has {}.",
                                                  formatBytes(plan_.weightsBytes), deployment_.gpu.shortName(),
                                                  formatBytes(plan_.totalBytes)),
                       .error = kOutOfMemory,
                       .flags = {"model", "tensor-parallel-size"}},
                      "");
    }

    std::string moreMemoryHint() const {
        if (!hasExtensibleCache(deployment_)) {
            return release_.message("kv_hint").value_or("");
        }
        const std::string others = "the model and its activations";
        const double utilization = deployment_.gpuMemoryUtilization;
        return (utilization < 1 ? release_.message("kv_hint_utilization", {others, fmt::format("{}", utilization), ""})
                                : release_.message("kv_hint_all_taken", {others, ""}))
            .value_or("");
    }

    std::string cacheError(double available) const {
        if (deployment_.fitMaxModelLen) {
            return release_.message("kv_no_token_fits", {moreMemoryHint()}).value_or("");
        }
        if (available <= 0) {
            return release_.message("kv_no_memory", {moreMemoryHint()}).value_or("");
        }
        const std::string error =
            release_
                .message("kv_too_small",
                         {std::to_string(plan_.contextTokens), pythonGib(plan_.neededBytes), pythonGib(available),
                          std::to_string(plan_.longestContextIn(available + plan_.reservedBytes)), moreMemoryHint()})
                .value_or("");
        return replaceAll(error, "Based on the available memory, the estimated maximum model length is 0. ", "");
    }

    bool checkCache() {
        const ByteRange room = lessBytes(plan_.cacheBytes, exactBytes(plan_.reservedBytes));
        const Fit fit = fitOf(deployment_.fitMaxModelLen ? plan_.bytesFor(1) : plan_.neededBytes, room);
        if (fit == Fit::Fits) {
            return true;
        }
        Finding finding{.id = "cache-too-small", .stage = Stage::Memory};
        finding.error = cacheError(fit == Fit::Uncertain && plan_.neededBytes <= room.likely ? room.low : room.likely);
        if (room.high <= 0 && !sizedByFlag_) {
            finding.id = "no-memory-for-cache";
            finding.title = "No memory is left for the KV cache";
            finding.explanation =
                fmt::format("vLLM may take {}. The weights need {}, and activations and the rest about {} more.",
                            formatBytes(plan_.requestedBytes), formatBytes(plan_.weightsBytes),
                            formatBytes(footprint_.counted().likely - plan_.weightsBytes));
            finding.flags = {"model", "gpu-memory-utilization"};
        } else {
            finding.title =
                fmt::format("The KV cache cannot hold one request of {} tokens", withThousands(plan_.contextTokens));
            finding.explanation =
                fmt::format("One request of {} tokens needs {} of cache, and there is {}.",
                            withThousands(plan_.contextTokens), formatBytes(plan_.neededBytes), rangeText(room));
            if (plan_.longestSafeContext > 0) {
                finding.explanation +=
                    fmt::format(" Even at worst, a context of {} fits.", withThousands(plan_.longestSafeContext));
            }
            finding.flags = {"max-model-len", sizedByFlag_ ? "kv-cache-memory-bytes" : "gpu-memory-utilization"};
        }
        const char* doubt = plan_.neededBytes <= room.likely ? "The KV cache probably fits, with little to spare"
                                                             : "The KV cache is probably too small";
        return report(fit, std::move(finding), doubt, sizedByFlag_);
    }

    /// Whether each backend can run a decode step, drafts included, inside one graph. Otherwise vLLM captures pieces.
    bool backendsTakeFullGraphs() const {
        return std::ranges::none_of(verdict_.layers, [&](const LayerVerdict& row) {
            const bool manyQueries = deployment_.speculation && deployment_.speculation->tokens > 0;
            return (row.backend == "FLEX_ATTENTION" && !release_.has("flex_takes_full_graphs")) ||
                   (row.backend == "FLASHINFER" && manyQueries && !flashInferGraphsDrafts());
        });
    }

    bool flashInferGraphsDrafts() const {
        const int generation = deployment_.gpu.capability / 10;
        return generation == 10 || release_.has("flashinfer_graphs_causal_drafts") ||
               (generation == 9 && release_.has("flashinfer_graphs_drafts_on_sm90")) ||
               (generation == 12 && release_.has("flashinfer_graphs_drafts_on_sm12x"));
    }

    void checkStateBlocks() {
        const bool hasStates = std::ranges::count(plan_.groups, CacheGroup::Kind::State, &CacheGroup::kind) > 0;
        if (!hasStates || !capturesFullGraphs(deployment_) || !backendsTakeFullGraphs()) {
            return;
        }
        const std::string blocks = std::to_string(plan_.blocks);
        const auto error =
            release_.message("too_few_state_blocks", {std::to_string(deployment_.maxNumSeqs), blocks, blocks});
        const Fit fit = error
                            ? fitOf(deployment_.maxNumSeqs * static_cast<double>(plan_.bytesPerBlock), plan_.cacheBytes)
                            : Fit::Fits;
        if (fit == Fit::Fits) {
            return;
        }
        report(fit,
               {.id = "too-few-state-blocks",
                .stage = Stage::Warmup,
                .title =
                    fmt::format("The cache has too few blocks for {} sequences", withThousands(deployment_.maxNumSeqs)),
                .explanation = fmt::format("Every sequence keeps the state of its linear-attention layers in a block "
                                           "of its own, and the cache has {}{} blocks.",
                                           plan_.cacheGiven ? "" : "about ", withThousands(plan_.blocks)),
                .error = *error,
                .flags = {"max-num-seqs"}},
               "The cache may have fewer blocks than there are sequences", sizedByFlag_);
    }

    /// What vLLM does not allow for must fit in what it leaves: graphs, or everything where the cache's size is given.
    void checkTotal() {
        if (!sizedByFlag_ && (footprint_.graphsCounted || footprint_.graphs.likely == 0)) {
            return;
        }
        ByteRange room = lessBytes(lessBytes(total_, kCudaContext), footprint_.graphs);
        if (sizedByFlag_) {
            Footprint others = footprint_;
            others.graphsCounted = false;
            room = lessBytes(room, others.counted());
        }
        const Fit fit = fitOf(sizedByFlag_ ? plan_.cacheBytes.likely : plan_.requestedBytes, room);
        if (fit == Fit::Fits || (!sizedByFlag_ && plan_.requestedBytes <= room.likely)) {
            return;
        }
        report(fit,
               {.id = "out-of-memory",
                .stage = Stage::Warmup,
                .title = "The GPU runs out of memory in warm-up",
                .explanation =
                    sizedByFlag_ ? fmt::format("The cache is set to {}, and weights, activations and graphs leave {}.",
                                               formatBytes(plan_.cacheBytes.likely), rangeText(room))
                                 : fmt::format("This release sizes the cache without allowing for CUDA graphs. They "
                                               "take {}, and the utilization leaves {} for them and CUDA's context.",
                                               rangeText(footprint_.graphs),
                                               formatBytes(plan_.totalBytes - plan_.requestedBytes)),
                .error = kOutOfMemory,
                .flags = {sizedByFlag_ ? "kv-cache-memory-bytes" : "gpu-memory-utilization"}},
               "The GPU may run out of memory in warm-up");
    }

    static constexpr const char* kOutOfMemory = "torch.OutOfMemoryError: CUDA out of memory.";

    const Deployment& deployment_;
    const Release& release_;
    MemoryPlan& plan_;
    const Footprint& footprint_;
    Verdict& verdict_;
    ByteRange total_;
    bool sizedByFlag_;
};

}  // namespace

void judgeFit(const Deployment& deployment, MemoryPlan& plan, const Footprint& footprint, Verdict& verdict) {
    FitJudge(deployment, plan, footprint, verdict).run();
}

}  // namespace headcheck
