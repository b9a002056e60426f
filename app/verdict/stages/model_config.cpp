#include "app/verdict/stages/model_config.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "app/catalog/model.h"
#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/resolve/steps.h"
#include "app/verdict/stages/stages.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// A release is recorded with one transformers. For another, these are the first versions with Gemma-4's configs.
std::string_view firstTransformersWith(std::string_view modelType) {
    return modelType.starts_with("gemma4_unified") ? "5.10.0"
           : modelType == "gemma4_assistant"       ? "5.8.0"
           : modelType.starts_with("gemma4")       ? "5.5.0"
                                                   : "";
}

std::string flagOfModel(const ModelSpec& model) {
    return model.drafter ? "speculative-config.model" : "model";
}

/// For a count below 1. A count that the operator left out is capped by the others, and so turns bad with them.
std::string rangeError(const Deployment& deployment, std::string_view flag) {
    const auto complaint = [](std::string_view name) {
        return replaceAll(name, "-", "_") + " Input should be greater than or equal to 1";
    };
    if (flag == "block-size") {
        return validationError("CacheConfig", {"block_size Input should be greater than 0"});
    }
    if (flag == "tensor-parallel-size") {
        return validationError("ParallelConfig", {complaint(flag)});
    }
    if (flag == "max-model-len" && deployment.arg(flag) < 0) {
        return validationError("ModelConfig", {"max_model_len Input should be greater than or equal to -1"});
    }
    if (flag == "max-model-len" && deployment.release->has("context_must_be_positive")) {
        const std::string error = deployment.release->message("context_not_positive", {"int", "0"}).value_or("");
        return validationError("ModelConfig", {replaceAll(error, "ValueError: ", "Value error, ")});
    }
    std::vector<std::string> complaints;
    for (const char* name : {"max-num-batched-tokens", "max-num-seqs"}) {
        if (countOr(deployment.arg(name), 0) == 0) {
            complaints.push_back(complaint(name));
        }
    }
    return validationError("SchedulerConfig", complaints);
}

void checkRanges(const Deployment& deployment, Verdict& verdict) {
    const auto refuse = [&](const std::string& flag, std::string_view allowed, std::string error) {
        verdict.add(blockerOf({"value-out-of-range",
                               fmt::format("--{} is out of range", flag),
                               fmt::format("It is {}, and must be {}.", dumpJson(deployment.arg(flag)), allowed),
                               {flag}},
                              Stage::Config, std::move(error)));
    };
    for (const std::string flag :
         {"block-size", "tensor-parallel-size", "max-num-batched-tokens", "max-num-seqs", "max-model-len"}) {
        const Json& value = deployment.arg(flag);
        if (value.is_number() && value < 1 && (flag != "max-model-len" || !deployment.fitMaxModelLen)) {
            refuse(flag, "at least 1", rangeError(deployment, flag));
        }
    }
    if (const Json& share = deployment.arg("gpu-memory-utilization"); share.is_number() && (share <= 0 || share > 1)) {
        const std::string bound = share > 1 ? "less than or equal to 1" : "greater than 0";
        refuse("gpu-memory-utilization", "a share above 0 and up to 1, such as 0.9",
               validationError("CacheConfig", {"gpu_memory_utilization Input should be " + bound}));
    }
}

void checkArchitecture(const Deployment& deployment, Verdict& verdict, const Refuser& refuse) {
    const ModelSpec& model = deployment.model->spec;
    const Release& release = *deployment.release;
    const std::string architecture = architectureOf(model);
    if (!checkModelType(deployment, model, refuse)) {
        return;
    }
    if (model.drafter) {
        verdict.add(
            {.id = "drafter-served-alone",
             .severity = Severity::Warning,
             .title = "The model is a drafter",
             .explanation = "It cannot answer by itself. Serve its target, and name it in --speculative-config.",
             .flags = {"model"},
             .leavesUnknown = true});
    } else if (!release.lists("architectures", architecture)) {
        verdict.add({.id = "architecture-unknown",
                     .severity = Severity::Warning,
                     .title = fmt::format("vLLM {} has no class for {}", release.version,
                                          architecture.empty() ? "this model" : architecture),
                     .explanation = "vLLM tries to run it through Transformers or the checkpoint's own code, which "
                                    "Headcheck cannot follow. "
                                    "The rest is what it would do with a native model of these shapes.",
                     .flags = {"model"},
                     .leavesUnknown = true});
    } else if ((release.lists("pooling_architectures", architecture) && !architecture.ends_with("ForCausalLM") &&
                !architecture.ends_with("Generation")) ||
               deployment.layerKinds.empty()) {
        verdict.add(
            {.id = "not-modelled",
             .severity = Severity::Warning,
             .title = architecture + " is not modelled",
             .explanation = "Headcheck follows the start-up of decoders with attention layers that generate text.",
             .flags = {"model"},
             .leavesUnknown = true});
    }
}

void checkContext(const Deployment& deployment, const Refuser& refuse) {
    const ContextLimit limit = contextLimitOf(deployment);
    const auto other = loose::integer(loose::member(deployment.model->spec.textConfig(), "model_max_length"));
    const std::string allowed = lowerCase(deployment.variable("VLLM_ALLOW_LONG_MAX_MODEL_LEN"));
    if (deployment.maxModelLen <= std::max(deployment.derivedMaxModelLen, other.value_or(0)) || allowed == "1" ||
        allowed == "true") {
        return;
    }
    refuse({"context-too-long",
            "The context is longer than the model's",
            fmt::format("--max-model-len is {}, and the model's config allows {} tokens.",
                        withThousands(deployment.maxModelLen), withThousands(deployment.derivedMaxModelLen)),
            {"max-model-len"}},
           "context_too_long", deployment.maxModelLen, limit.key,
           fmt::format("{}{}", deployment.derivedMaxModelLen, limit.scaled ? ".0" : ""),
           other ? std::to_string(*other) : "None");
}

void checkQuantizationName(const Deployment& deployment, const Refuser& refuse) {
    const Release& release = *deployment.release;
    const std::string& stored = deployment.model->spec.quantization.method;
    const std::string asked = loose::text(deployment.arg("quantization"));
    const std::string& method = release.answer("quantization_method", quantizationFactsOf(deployment));
    if (!stored.empty() && !asked.empty() && asked != stored && (method.empty() || method.front() == '!')) {
        refuse({"quantization-mismatch",
                "--quantization contradicts the checkpoint",
                fmt::format("The checkpoint is stored as {}, and the flag says {}. vLLM reads the method from the "
                            "checkpoint, so the flag can go.",
                            stored, asked),
                {"quantization"}},
               "quantization_mismatch", method.empty() ? stored : method.substr(1), asked);
    } else if (!deployment.quantization.empty() && !release.lists("quantization_methods", deployment.quantization)) {
        refuse({"quantization-unknown",
                fmt::format("vLLM {} has no quantization method {}", release.version, deployment.quantization),
                "It cannot read weights that are stored that way.",
                {stored.empty() ? "quantization" : "model"}},
               "unknown_quantization", deployment.quantization, pythonList(release.list("quantization_methods")));
    }
}

void checkGpuCount(const Deployment& deployment, Verdict& verdict) {
    const int needed = worldSizeOf(deployment);
    if (const int all = gpusNeededBy(deployment);
        needed <= deployment.gpus && all > deployment.gpus && deployment.arg("data-parallel-backend") != "ray") {
        verdict.add(
            {.id = "too-few-gpus",
             .stage = Stage::Model,
             .evidence = Evidence::Estimated,
             .title = fmt::format("It needs {} GPUs, and has {}", all, deployment.gpus),
             .explanation = "Each replica of data parallelism takes GPUs of its own.",
             .error = fmt::format("AssertionError: DP adjusted local rank {} is out of bounds", deployment.gpus),
             .flags = {"data-parallel-size", "tensor-parallel-size"}});
    }
    if (needed <= deployment.gpus || countOr(deployment.arg("nnodes"), 1) > 1) {
        return;
    }
    Refusal refusal{"too-few-gpus",
                    fmt::format("It needs {} GPUs, and has {}", needed, deployment.gpus),
                    "Each rank of tensor and pipeline parallelism takes a GPU of its own.",
                    {"tensor-parallel-size", "pipeline-parallel-size"}};
    const Json& executor = deployment.arg("distributed-executor-backend");
    if (executor.is_null()) {
        Refuser(*deployment.release, verdict, Stage::Config, "ParallelConfig")(std::move(refusal), "too_few_gpus",
                                                                               needed, deployment.gpus);
    } else if (executor == "mp") {  // The worker without a GPU finds out.
        verdict.add(blockerOf(std::move(refusal), Stage::Model, "AssertionError"));
    } else {
        verdict.add(
            {.id = "not-modelled",
             .severity = Severity::Warning,
             .title = "Serving on several machines is not modelled",
             .explanation = refusal.title + " here. Headcheck takes the others to be like these, on other machines.",
             .flags = {"distributed-executor-backend"},
             .leavesUnknown = true});
    }
}

}  // namespace

bool checkModelType(const Deployment& deployment, const ModelSpec& model, const Refuser& refuse) {
    const Release& release = *deployment.release;
    const std::string_view since = firstTransformersWith(model.modelType);
    const bool known = since.empty() ? release.lists("model_types", model.modelType) ||
                                           compareVersions(deployment.transformers, release.transformers) > 0
                                     : compareVersions(deployment.transformers, since) >= 0;
    const bool ownCode = deployment.arg("trust-remote-code") == true && model.config().contains("auto_map");
    if (known || ownCode || model.modelType.empty() || release.lists("own_model_types", model.modelType)) {
        return true;
    }
    if (model.config().contains("auto_map")) {
        refuse.withError({"remote-code-needed",
                          "The model needs --trust-remote-code",
                          "Its config class is in the checkpoint's own Python files.",
                          {"trust-remote-code"}},
                         fmt::format("ValueError: The repository {} contains custom code which must be executed to "
                                     "correctly load the model.",
                                     model.drafter ? deployment.drafterName : deployment.modelName));
        return false;
    }
    refuse.withError(
        {"model-type-unknown",
         fmt::format("Transformers {} cannot read the config of a {} model", deployment.transformers, model.modelType),
         since.empty() ? "The model is newer than this Transformers."
                       : fmt::format("It needs Transformers {} or later.", since),
         {flagOfModel(model)}},
        fmt::format("ValueError: The checkpoint you are trying to load has model type `{}` but Transformers does not "
                    "recognize this architecture. This could be because of an issue with the checkpoint, or because "
                    "your version of Transformers is out of date.",
                    model.modelType));
    return false;
}

bool checkSpeculatorsType(const Deployment& deployment, const ModelSpec& drafter, const Refuser& refuse) {
    const Release& release = *deployment.release;
    if (readsSpeculatorsType(release, drafter)) {
        return true;
    }
    std::vector<std::string> readers;
    for (const std::string& entry : release.list("speculators_types")) {
        readers.push_back("'" + replaceAll(entry, ":", "': <function ") + ">");
    }
    const std::string type = loose::text(loose::member(drafter.config(), "speculators_model_type"));
    refuse({"drafter-type-unknown",
            fmt::format("vLLM {} has no {} drafters", release.version, type),
            "The drafter's config is of a type that came with a later release.",
            {"speculative-config.model"}},
           "speculators_type", fmt::format("{{{}}}", fmt::join(readers, ", ")));
    return false;
}

bool checkHeadsDivide(const ModelSpec& model, int tensorParallel, const Refuser& refuse) {
    const auto attention = std::ranges::find_if(
        model.layers, [](const LayerSpec& layer) { return layer.type != AttentionType::Linear && layer.heads > 0; });
    if (attention == model.layers.end() || attention->heads % tensorParallel == 0) {
        return true;
    }
    refuse({"heads-indivisible",
            fmt::format("The {}'s {} heads cannot be split over {} GPUs", model.drafter ? "drafter" : "model",
                        attention->heads, tensorParallel),
            "Tensor parallelism gives each GPU the same number of attention heads.",
            {"tensor-parallel-size"}},
           "heads_indivisible", attention->heads, tensorParallel);
    return false;
}

void refuseArchitecture(const Deployment& deployment, const ModelSpec& model, const Refuser& refuse) {
    const Release& release = *deployment.release;
    refuse({"architecture-unsupported",
            fmt::format("vLLM {} has no class for {}", release.version, architectureOf(model)),
            "The checkpoint's architecture came with another release.",
            {flagOfModel(model)}},
           "unknown_architecture", pythonList(model.architectures),
           fmt::format("dict_keys({})", pythonList(release.list("architectures"))));
}

void checkModelConfig(const Deployment& deployment, Verdict& verdict) {
    const Release& release = *deployment.release;
    const ModelSpec& model = deployment.model->spec;
    const Refuser refuseAtOnce(release, verdict, Stage::Config);
    if (const auto runner = deployment.environment.find("VLLM_USE_V2_MODEL_RUNNER");
        runner != deployment.environment.end() && runner->second != "1") {
        refuseAtOnce({"v1-runner-removed",
                      fmt::format("vLLM {} has no V1 model runner", release.version),
                      "VLLM_USE_V2_MODEL_RUNNER asks for it. Unset the variable.",
                      {runner->first}},
                     "v1_runner_removed", runner->second);
    }
    if (const std::string_view port = deployment.variable("VLLM_PORT"); containsText(port, "://")) {
        refuseAtOnce.withError(
            {"port-variable-is-uri",
             "VLLM_PORT is a URI, where vLLM needs a number",
             "Kubernetes sets it so for a Service named vllm. Set enableServiceLinks: false in the pod.",
             {"VLLM_PORT"}},
            fmt::format("ValueError: VLLM_PORT '{}' appears to be a URI.", port));
    }
    if (deployment.speculation && deployment.drafterName == deployment.modelName && deployment.speculation->drafter) {
        checkSpeculatorsType(deployment, deployment.speculation->drafter->spec, refuseAtOnce);
    }

    const Refuser refuse(release, verdict, Stage::Config, "ModelConfig");
    checkArchitecture(deployment, verdict, refuse);
    if (deployment.dtype == "float16" && release.lists("no_float16_types", model.modelType)) {
        refuse({"float16-refused",
                "The model does not run in float16",
                "Its activations overflow that type, so vLLM refuses it.",
                {"dtype"}},
               "no_float16", fmt::format("'{}'", model.modelType), release.message("no_float16_reason").value_or(""));
    }
    checkContext(deployment, refuse);
    checkQuantizationName(deployment, refuse);
    checkRanges(deployment, verdict);
    if (isPackedCache(deployment.kvCacheDtype) && hasRecurrentLayers(model)) {
        refuseAtOnce({"cache-type-on-hybrid",
                      "This cache type does not work with recurrent layers",
                      fmt::format("vLLM {} takes {} only for models whose layers all attend.", release.version,
                                  deployment.kvCacheDtype),
                      {"kv-cache-dtype"}},
                     "packed_cache_on_hybrid");
    }
    checkGpuCount(deployment, verdict);
}

}  // namespace headcheck
