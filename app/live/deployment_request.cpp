#include "app/live/deployment_request.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/catalog/model.h"

namespace headcheck {
namespace {

/// A model outside a folder with weights goes by its name, which the engine looks up on its own machine.
ModelChoice automaticChoice(const Model& model) {
    std::error_code ignored;
    const bool hasWeights =
        std::ranges::any_of(std::filesystem::directory_iterator(model.folder, ignored),
                            [](const auto& file) { return file.path().extension() == ".safetensors"; });
    return {WeightOrigin::Automatic,
            model.source == ModelSource::Folder && hasWeights ? model.folder.string() : model.id, model.spec.config()};
}

}  // namespace

RunRequest requestFor(const Deployment& deployment) {
    if (deployment.model->likeness == Likeness::Missing) {
        throw InputError(
            fmt::format("{}: its config.json was not found, so there is nothing to run", deployment.modelName));
    }
    RunRequest request{.target = automaticChoice(*deployment.model),
                       .ranks = deployment.tensorParallel,
                       .fp8Cache = deployment.kvCacheDtype.starts_with("fp8")};
    // vLLM quantizes such a checkpoint as it loads; synthetic weights can at least have that format.
    if (deployment.quantization == "fp8" && deployment.model->spec.quantization.method.empty()) {
        request.target.config["quantization_config"] = {{"quant_method", "fp8"}};
    }
    if (deployment.speculation && deployment.speculation->drafter) {
        request.drafter = automaticChoice(*deployment.speculation->drafter);
        request.draftTokens = deployment.speculation->tokens;
    }
    return request;
}

PretendedGpu pretend(const Gpu& gpu) {
    return {gpu.name, gpu.capability, gpu.sharedMemoryBytes, gpu.memoryBytes};
}

}  // namespace headcheck
