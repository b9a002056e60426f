#include <algorithm>

#include "app/catalog/model.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/stages/backend_choice.h"
#include "app/verdict/stages/linear_layers.h"
#include "app/verdict/stages/refusal.h"
#include "app/verdict/stages/stages.h"

namespace headcheck {
namespace {

void checkWorker(const Deployment& deployment, const Refuser& refuse) {
    const Gpu& gpu = deployment.gpu;
    if (deployment.dtype == "bfloat16" && gpu.isNvidia() && gpu.capability < 80) {
        refuse({"bfloat16-refused",
                fmt::format("The {} has no bfloat16", gpu.shortName()),
                "That type needs compute capability 8.0.",
                {"dtype"}},
               "no_bfloat16", gpu.name,
               fmt::format("has compute capability {}.{}", gpu.capability / 10, gpu.capability % 10));
    }
    if (!deployment.speculation) {
        return;
    }
    const Speculation& speculation = *deployment.speculation;
    if (deployment.runner == Runner::V2 && !deployment.release->has("v2_checks_features") &&
        deployment.release->lists("speculative_methods", speculation.method) &&
        !speculation.method.starts_with("eagle") && speculation.method != "mtp") {
        refuse({"runner-unsupported",
                "The V2 model runner cannot run this set-up",
                fmt::format("VLLM_USE_V2_MODEL_RUNNER picks it, and in vLLM {} it has no {} drafts.",
                            deployment.release->version, speculation.method),
                {"VLLM_USE_V2_MODEL_RUNNER"}},
               "v2_method_unsupported", speculation.method);
    }
    if (deployment.runner != Runner::V1 || !speculation.drafter) {
        return;
    }
    const bool plainModel = speculation.method == "draft_model";
    if ((plainModel || (speculation.parallel && speculation.method.starts_with("eagle"))) &&
        !deployment.modalities.empty()) {
        refuse({"drafter-with-images",
                "This drafter does not work with images",
                fmt::format("vLLM {} takes it for an ordinary draft model, and has those for text only.",
                            deployment.release->version),
                {"speculative-config", "language-model-only"}},
               "drafter_with_images");
    }
    if (plainModel && speculation.tensorParallel != deployment.tensorParallel) {
        refuse({"drafter-parallelism",
                "A draft model must run on all the target's GPUs",
                "Drop draft_tensor_parallel_size.",
                {"speculative-config.draft_tensor_parallel_size"}},
               "drafter_parallelism_differs", speculation.tensorParallel, deployment.tensorParallel);
    }
}

/// These methods load scales for an E4M3 cache, whether or not the checkpoint has any.
bool loadsCacheScales(const Deployment& deployment, const QuantizationSpec& quantization) {
    if (quantization.method == "compressed-tensors") {
        return quantization.fp8KvCache || !deployment.release->has("e5m2_with_plain_compressed_tensors");
    }
    return quantization.method == "fp8" || quantization.method.starts_with("modelopt");
}

/// vLLM stops at the first layer that fails. We go on, and put the blockers in the order of their layers.
void buildLayers(const Deployment& deployment, const ModelSpec& model, bool drafter,
                 const std::vector<std::string>& columns, Verdict& verdict) {
    std::vector<LayerBlocker> blockers;
    const std::vector<LayerGroup> groups = model.layerKinds();
    const auto checkWeights = [&](auto check) {
        for (const LayerGroup& group : groups) {
            if (std::optional<Finding> finding = check(deployment, model, group.shape)) {
                blockers.push_back({group.layers.front(), std::move(*finding)});
                return;
            }
        }
    };
    if (std::optional<Finding> finding = drafter ? std::nullopt : checkInputWeights(deployment, model)) {
        blockers.push_back({0, std::move(*finding)});
    }
    checkWeights(checkAttentionWeights);
    if (model.mla && model.mla->indexTopK > 0 && !deployment.addsDeepGemm &&
        deployment.release->has("wheel_lacks_deep_gemm")) {
        blockers.push_back(
            {0,
             blockerOf(
                 {"deep-gemm-missing",
                  "Sparse attention needs DeepGEMM, which this release's wheel lacks",
                  "vLLM's own image has it. If you installed it yourself, name the package deep_gemm with the set-up.",
                  {}},
                 Stage::Model, deployment.release->message("deep_gemm_missing").value_or(""))});
    }
    for (const LayerKind& kind : deployment.layerKinds) {
        if (kind.drafter == drafter) {
            verdict.layers.push_back(chooseBackend(deployment, kind, columns, blockers));
        }
    }
    if (!drafter && !deployment.layerKinds.empty() && deployment.kvCacheDtype == "fp8_e5m2" &&
        loadsCacheScales(deployment, model.quantization)) {
        if (auto error = deployment.release->message("e5m2_with_fp8_weights")) {
            blockers.push_back(
                {deployment.layerKinds.front().layers.front(),
                 blockerOf({"cache-type-with-checkpoint",
                            "This checkpoint takes no fp8_e5m2 cache",
                            fmt::format("vLLM loads cache scales for {} checkpoints, and those are for fp8_e4m3.",
                                        model.quantization.method),
                            {"kv-cache-dtype"}},
                           Stage::Model, std::move(*error))});
        }
    }
    checkWeights(checkMlpWeights);
    checkWeights(checkExpertWeights);
    std::ranges::stable_sort(blockers, {}, &LayerBlocker::layer);
    for (LayerBlocker& blocker : blockers) {
        verdict.add(std::move(blocker.finding));
    }
}

void checkTiedHead(const Deployment& deployment, const Refuser& refuse) {
    const ModelSpec& model = deployment.model->spec;
    const bool wrapsHead = deployment.quantization == "inc" || deployment.quantization.starts_with("modelopt");
    const bool tiesByMethod =
        model.modelType.starts_with("gemma3") || model.family == Family::Gemma4 || model.family == Family::Llama;
    if (deployment.release->has("quantized_head_cannot_be_tied") && model.tiedEmbeddings && wrapsHead && tiesByMethod) {
        refuse.withError(
            {"tied-head",
             fmt::format("vLLM {} cannot build this checkpoint's output head", deployment.release->version),
             fmt::format(
                 "The head shares the embedding's weights, and this release cannot tie them for {} checkpoints.",
                 model.quantization.method),
             {"model"}},
            "NotImplementedError");
    }
}

/// A release from before Gemma-4's assistants hands one to Transformers, as it would any model that it does not know.
void checkAssistantAsDraftModel(const Deployment& deployment, const Refuser& refuse) {
    const std::optional<Speculation>& speculation = deployment.speculation;
    if (speculation && speculation->method == "draft_model" && speculation->drafter &&
        speculation->drafter->spec.modelType == "gemma4_assistant") {
        refuse.withError(
            {"draft-method-unsupported",
             fmt::format("vLLM {} cannot build this drafter", deployment.release->version),
             "Gemma-4's assistants came with a later release.",
             {"speculative-config"}},
            "ValueError: Unrecognized configuration class <class 'transformers.models.gemma4_assistant."
            "configuration_gemma4_assistant.Gemma4AssistantConfig'> for this kind of AutoModel: AutoModel.");
    }
}

}  // namespace

void buildModel(const Deployment& deployment, Verdict& verdict) {
    const Refuser refuse(*deployment.release, verdict, Stage::Model);
    const std::vector<std::string> columns = backendColumns(deployment);
    checkWorker(deployment, refuse);
    buildLayers(deployment, deployment.model->spec, false, columns, verdict);
    checkTiedHead(deployment, refuse);
    checkAssistantAsDraftModel(deployment, refuse);
    if (!deployment.speculation || !buildsDrafter(deployment)) {
        return;
    }
    const Speculation& speculation = *deployment.speculation;
    if (!speculation.drafter) {
        buildLayers(deployment, ModelSpec(), true, columns, verdict);
        return;
    }
    const bool saidSo =
        std::ranges::find(verdict.findings, "runner-unsupported", &Finding::id) != verdict.findings.end();
    const bool cannotMix = deployment.runner == Runner::V1 || !deployment.release->has("dflash_sliding_is_causal");
    if (speculation.parallel && mixesSlidingLayers(speculation.drafter->spec) && cannotMix && !saidSo) {
        refuse({"drafter-mixes-layers",
                "The drafter mixes sliding and full layers",
                "They need two cache groups, which only the V2 model runner of later releases gives a drafter.",
                {"speculative-config.model", "VLLM_USE_V2_MODEL_RUNNER"}},
               "mixed_drafter");
    }
    buildLayers(deployment, speculation.drafter->spec, true, columns, verdict);
}

}  // namespace headcheck
