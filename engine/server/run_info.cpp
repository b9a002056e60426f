#include "engine/server/run_info.h"

#include <fmt/format.h>

namespace headcheck {
namespace {

/// Where the run departs from what the checkpoint declares.
void addFormatNotes(std::vector<std::string>& notes, const LoadedModels& loaded) {
    const MemoryFit& fit = loaded.fit;
    const QuantizationSpec& declared = fit.target.model.quantization;
    const kernels::DeviceFacts& device = loaded.ranks->device().facts();
    // On older GPUs vLLM runs such weights with 16-bit activations too.
    const int leastCapability = declared.encoding == WeightEncoding::Nvfp4 && declared.activationBits == 4 ? 100 : 89;
    if (fit.weightOnly && declared.activationBits < 16 &&
        (device.capability == 0 || device.capability >= leastCapability)) {
        notes.push_back(fmt::format(
            "The checkpoint declares {}-bit activations, which vLLM uses from compute capability {}.{} on. For {}, "
            "this run does not round them, so its prefill and large batches are slower than such a card can be.",
            declared.activationBits, leastCapability / 10, leastCapability % 10,
            declared.encoding == WeightEncoding::Fp8 ? "experts and weights with scales by block" : "4-bit weights"));
    }
    if (declared.fp8KvCache && !fit.shape.fp8Cache) {
        notes.emplace_back("The checkpoint asks for an FP8 cache, and this run's is not.");
    }
    notes.insert(notes.end(), fit.remarks.begin(), fit.remarks.end());
}

void addRunNotes(RunInfo& info, const RunRequest& request, const ChosenModels& models, const LoadedModels& loaded) {
    const Ranks& ranks = *loaded.ranks;
    const ModelSpec& model = models.target.spec;
    std::vector<std::string>& notes = info.notes;
    if (info.extrapolated) {
        notes.push_back(fmt::format(
            "Only {} of the {} layers ran, one of each kind at its true shape; step times are extrapolated to all.",
            info.layersRun, info.layers));
    }
    if (ranks.size() < ranks.world()) {
        notes.push_back(fmt::format("One of the {} ranks ran alone; its times leave out the exchanges between GPUs.",
                                    ranks.world()));
    } else if (ranks.size() > 1 && ranks.onOneDevice()) {
        notes.push_back(fmt::format("All {} ranks took turns on one device, so the times are not those of {} GPUs.",
                                    ranks.world(), ranks.world()));
    }
    if (!info.asGpu.empty()) {
        notes.push_back(fmt::format("The run keeps to the {} of the {}; its speed is this device's.",
                                    ranks.onGpu() ? "kernels, shared memory and memory size" : "memory size",
                                    info.asGpu));
    }
    if (models.drafter && (models.drafter->synthetic() || models.target.synthetic())) {
        notes.emplace_back("With synthetic weights, times hold but acceptance means nothing.");
    }
    if (models.drafter && request.draftTokens > 0 && !loaded.drafter->plan.isAssistant()) {
        DrafterSpec block = *models.drafter->spec.drafter;
        block.speculativeTokens = 0;
        if (const int trained = trainedDraftTokens(block); request.draftTokens > trained) {
            notes.push_back(
                fmt::format("The drafter was trained for {} drafts, not {}.", trained, request.draftTokens));
        }
    }
    if (model.maxPositions > 0 && loaded.fit.shape.capacity - info.draftTokens > model.maxPositions) {
        notes.push_back(fmt::format("The run goes past the model's {} positions.", model.maxPositions));
    }
}

}  // namespace

RunInfo describeRun(const RunRequest& request, const ChosenModels& models, const LoadedModels& loaded,
                    const PromptBatch& prompts) {
    constexpr const char* kFormats[] = {"bf16", "fp8", "int4", "nvfp4"};
    const MemoryFit& fit = loaded.fit;
    RunInfo info{.device = loaded.ranks->device().hardware().name,
                 .asGpu = request.asGpu.name,
                 .weights = models.target.weights,
                 .drafterWeights = models.drafter ? models.drafter->weights : "",
                 .drafterKind = !loaded.drafter                      ? ""
                                : loaded.drafter->plan.isAssistant() ? "assistant"
                                                                     : "dflash",
                 .weightFormat = kFormats[static_cast<int>(fit.format)],
                 .extrapolated = fit.target.sliced,
                 .layers = static_cast<int>(fit.target.model.layers.size()),
                 .layersRun = static_cast<int>(fit.target.layers.size()),
                 .ranks = request.ranks,
                 .batch = fit.shape.sequences,
                 .promptTokens = prompts.tokens(),
                 .draftTokens = fit.shape.stepRows - 1,
                 .prompt = prompts.firstText,
                 .weightBytes = static_cast<std::int64_t>(fit.targetBytes + fit.drafterBytes),
                 .cacheBytes = static_cast<std::int64_t>(fit.cacheBytes),
                 .workBytes = static_cast<std::int64_t>(fit.workBytes),
                 .notes = models.notes};
    info.notes.insert(info.notes.end(), prompts.notes.begin(), prompts.notes.end());
    addFormatNotes(info.notes, loaded);
    addRunNotes(info, request, models, loaded);
    return info;
}

}  // namespace headcheck
