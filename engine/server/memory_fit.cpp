#include "engine/server/memory_fit.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/draft/drafter_weights.h"
#include "engine/runtime/run_failure.h"
#include "engine/runtime/workspace.h"

namespace headcheck {
namespace {

/// Past this, a CPU takes seconds for a token, and synthetic weights have no text that would be worth the wait.
constexpr std::size_t kMostSyntheticCpuBytes = std::size_t{2} << 30;
constexpr std::size_t kPackedScratchBytes = std::size_t{180} << 20;

/// A bound on what the products allocate for themselves: gate and up before they are joined, the experts' rows, and
/// for a packed weight its widened slab, its rounded or sorted input and the sums of shared tiles.
std::size_t scratchBytes(const MemoryFit& fit, const kernels::Device& device) {
    const ModelSpec& model = fit.target.model;
    const std::size_t rows = std::max(fit.shape.chunk, fit.shape.sequences * fit.shape.stepRows);
    const std::size_t widest =
        std::ranges::max(fit.target.layers, {}, &PlannedLayer::intermediateSize).intermediateSize;
    const std::size_t expertWidth =
        std::size_t{1} * model.experts.active * (model.hiddenSize + 3 * fit.target.expertSize);
    const bool widens = fit.format != kernels::WeightFormat::Bf16 && device.facts().kind == kernels::DeviceKind::Cuda;
    const std::size_t valueBytes = kernels::sizeOf(device.activationType());
    return rows * std::max(2 * widest, expertWidth) * valueBytes +
           (widens ? std::min(6 * widest * model.hiddenSize, kPackedScratchBytes) +
                         rows * model.experts.active * model.hiddenSize * valueBytes
                   : 0);
}

MemoryFit surveyWeights(const ChosenModels& models, const OpenedWeights& weights, const Ranks& ranks, bool sliced) {
    MemoryFit fit{.target = planTarget(models.target.spec, ranks.world(), sliced)};
    WeightLoader survey = WeightLoader::survey(*weights.target, ranks.device());
    loadTarget(fit.target, 0, survey);
    fit.targetBytes = survey.bytes();
    fit.format = survey.mainFormat();
    fit.weightOnly = survey.anyWeightOnly();
    if (models.drafter) {
        fit.drafter = planDrafter(models.drafter->spec, fit.target);
        WeightLoader drafterSurvey = WeightLoader::survey(*weights.drafter, ranks.device());
        loadDrafter(*fit.drafter, 0, drafterSurvey);
        fit.drafterBytes = drafterSurvey.bytes();
    }
    // A slice leaves out most tensors, and its run says so.
    for (const WeightSource* source : {weights.target.get(), weights.drafter.get()}) {
        if (source != nullptr && !sliced) {
            std::ranges::move(source->remarks(), std::back_inserter(fit.remarks));
        }
    }
    return fit;
}

/// For one rank. What the engine holds now counts as free, since it is either used again or dropped.
std::size_t roomOf(const Ranks& ranks) {
    std::size_t room = SIZE_MAX;
    for (int rank = 0; rank < ranks.size(); ++rank) {
        room = std::min(room, ranks.device(rank).freeBytes() + ranks.device(rank).allocatedBytes());
    }
    return ranks.onOneDevice() ? room / ranks.size() : room;
}

bool fitBatch(MemoryFit& fit, const Ranks& ranks, const BatchShape& shape, int smallestChunk) {
    for (fit.shape = shape;; fit.shape.chunk = std::max(fit.shape.chunk / 2, smallestChunk)) {
        const Workspace counted(ranks, fit.target, fit.drafter ? &*fit.drafter : nullptr, fit.shape,
                                Arena::Mode::Count);
        fit.cacheBytes = counted.cacheBytes();
        fit.workBytes = counted.workBytes() + scratchBytes(fit, ranks.device());
        if (const bool fits = fit.totalBytes() <= roomOf(ranks); fits || fit.shape.chunk <= smallestChunk) {
            return fits;
        }
    }
}

RunFailure doesNotFit(const MemoryFit& fit, const Ranks& ranks) {
    const auto gib = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 30); };
    const bool weightsFit = fit.targetBytes + fit.drafterBytes < roomOf(ranks);
    return RunFailure(RunError{
        .kind = ErrorKind::OutOfMemory,
        .message = fmt::format("{} needs {:.2f} GiB{} (weights {:.2f}, drafter {:.2f}, cache {:.2f}, work {:.2f}), and "
                               "{:.2f} GiB are free.",
                               fit.target.sliced ? "Even a slice of the layers" : "This run", gib(fit.totalBytes()),
                               ranks.world() > 1 ? " for each rank" : "", gib(fit.targetBytes), gib(fit.drafterBytes),
                               gib(fit.cacheBytes), gib(fit.workBytes), gib(roomOf(ranks))),
        .advice = fmt::format(
            "{}{}.",
            weightsFit ? "Use a shorter prompt, a smaller batch or an FP8 cache" : "Use quantized weights or more GPUs",
            fit.target.sliced ? "" : ", or time a slice of the layers"),
        .canSlice = !fit.target.sliced});
}

}  // namespace

MemoryFit fitModels(const ChosenModels& models, const OpenedWeights& weights, const Ranks& ranks,
                    const BatchShape& shape, int smallestChunk, Slicing slicing) {
    if (slicing != Slicing::Always) {
        MemoryFit whole = surveyWeights(models, weights, ranks, false);
        const bool maySlice = slicing == Slicing::WhenNeeded && models.target.synthetic();
        const bool tooSlow = maySlice && !ranks.onGpu() && whole.targetBytes > kMostSyntheticCpuBytes;
        if (!tooSlow && fitBatch(whole, ranks, shape, smallestChunk)) {
            return whole;
        }
        if (!maySlice) {
            throw doesNotFit(whole, ranks);
        }
    }
    MemoryFit slice = surveyWeights(models, weights, ranks, true);
    if (!fitBatch(slice, ranks, shape, smallestChunk)) {
        throw doesNotFit(slice, ranks);
    }
    return slice;
}

}  // namespace headcheck
