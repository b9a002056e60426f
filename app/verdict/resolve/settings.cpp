#include <algorithm>
#include <functional>

#include "app/catalog/model.h"
#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/resolve/steps.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr std::int64_t kLargestCount = std::int64_t{1} << 30;

std::string settledDtype(const Deployment& deployment) {
    const ModelSpec& model = deployment.model->spec;
    const std::string asked = loose::text(deployment.arg("dtype"));
    if (!asked.empty() && asked != "auto") {
        return asked == "half" ? "float16" : asked == "float" ? "float32" : asked;
    }
    const bool hasFloat16 = !deployment.release->lists("no_float16_types", model.modelType);
    if (model.dtype == "float16" && hasFloat16) {
        return model.dtype;
    }
    return deployment.gpu.capability >= 80 || !deployment.gpu.isNvidia() ? "bfloat16"
           : hasFloat16                                                  ? "float16"
                                                                         : "float32";
}

std::string settledQuantization(const Deployment& deployment) {
    const std::string& stored = deployment.model->spec.quantization.method;
    if (stored.empty()) {
        return loose::text(deployment.arg("quantization"));
    }
    // The checkpoint's own method, also where the flag contradicts it.
    Facts facts = quantizationFactsOf(deployment);
    for (int attempt = 0; attempt < 2; ++attempt, facts.set("flag", "")) {
        const std::string& method = deployment.release->answer("quantization_method", facts);
        if (!method.empty() && method.front() != '!' && method != "?") {
            return method;
        }
    }
    return stored;
}

std::string settledCacheDtype(const Deployment& deployment) {
    const QuantizationSpec& quantization = deployment.model->spec.quantization;
    const std::string asked = loose::text(deployment.arg("kv-cache-dtype"));
    const bool automatic = asked.empty() || asked == "auto";
    if (quantization.fp8KvCache && quantization.method.starts_with("modelopt") && automatic) {
        return "fp8_e4m3";
    }
    if (quantization.fp8KvCache && quantization.method == "compressed-tensors" &&
        (automatic || deployment.release->has("checkpoint_overrides_cache_flag"))) {
        return "fp8";
    }
    const std::optional<MlaSpec>& mla = deployment.model->spec.mla;
    return automatic || (asked == "bfloat16" && mla && mla->indexTopK > 0) ? "auto" : asked;
}

void settleInputs(Deployment& deployment) {
    const ModelSpec& model = deployment.model->spec;
    const Release& release = *deployment.release;
    const std::string architecture = architectureOf(model);
    deployment.multimodal = release.lists("architectures", architecture)
                                ? release.lists("multimodal_architectures", architecture)
                                : model.multimodal;
    if (deployment.multimodal && deployment.arg("language-model-only") != true) {
        deployment.modalities = modalitiesOf(model);
        std::erase_if(deployment.modalities, [&](const std::string& modality) {
            const Json& limit = deployment.arg("limit-mm-per-prompt", modality);
            return loose::integer(limit.is_object() ? loose::member(limit, "count") : limit) == 0;
        });
    }
    const bool byConfig = release.has("gemma4_image_attention") && model.modelType.starts_with("gemma4") &&
                          loose::member(model.textConfig(), "use_bidirectional_attention") == "vision";
    const bool dropped = release.has("text_only_drops_image_attention") && deployment.multimodal &&
                         deployment.modalities.empty() && deployment.arg("enable-mm-embeds") != true;
    deployment.imageAttention =
        !dropped && loose::truth(loose::member(model.config(), "is_mm_prefix_lm"))
                        .value_or(byConfig || release.lists("image_attention_types", model.modelType));
}

void settleBudgets(Deployment& deployment) {
    constexpr std::int64_t kTenGib = std::int64_t{10} << 30;
    constexpr std::int64_t kMostTens = 20;
    const Gpu& gpu = deployment.gpu;
    Facts facts;
    // NVML does not tell the memory of an integrated GPU, and vLLM then takes its smallest defaults.
    facts.setNumber("memory_tens", gpu.integrated ? 0 : std::min(gpu.nvmlMemoryBytes / kTenGib, kMostTens));
    facts.setNumber("capability", recordedCapability(gpu.capability)).setTruth("offline", deployment.offline);
    facts.setTruth("a100", containsText(lowerCase(gpu.name), "a100"));
    const std::vector<std::string_view> defaults = splitAt(deployment.release->answer("batch_defaults", facts), ' ');
    const int factor = deployment.arg("performance-mode") == "throughput" ? 2 : 1;

    const int givenSequences = countOr(deployment.arg("max-num-seqs"), 0);
    const std::int64_t sequences =
        givenSequences > 0 ? givenSequences : parseInteger(defaults.back()).value_or(1) * factor;
    std::int64_t tokens = countOr(deployment.arg("max-num-batched-tokens"), 0);
    if (tokens == 0) {
        tokens = parseInteger(defaults.front()).value_or(1) * factor;
        if (!deployment.chunkedPrefill) {
            tokens = std::max(tokens, deployment.maxModelLen);
        }
        if (deployment.release->has("budget_fits_images") && deployment.multimodal && deployment.imageAttention) {
            tokens = std::max(tokens, tokensOfLargestItem(deployment, modalitiesOf(deployment.model->spec)));
        }
        tokens = std::min(tokens, sequences * deployment.maxModelLen);
    }
    deployment.maxNumBatchedTokens = tokens;
    deployment.maxNumSeqs = static_cast<int>(givenSequences > 0 ? sequences : std::min(sequences, tokens));
}

bool schedulesAsynchronously(const Deployment& deployment) {
    if (!deployment.speculation ||
        (deployment.release->has("async_for_any_v2_drafter") && deployment.runner == Runner::V2)) {
        return true;
    }
    const std::string& method = deployment.speculation->method;
    if (loose::member(deployment.speculation->config, "disable_padded_drafter_batch") == true) {
        return false;
    }
    return method == "draft_model" ? deployment.release->has("async_for_draft_models")
                                   : method.starts_with("eagle") || method == "mtp" || method == "dflash" ||
                                         method == "dspark" || method == "ngram_gpu";
}

double settledUtilization(const Deployment& deployment) {
    const Json& asked = deployment.arg("gpu-memory-utilization");
    if (asked.is_number() && asked > 0 && asked <= 1) {
        return asked.get<double>();
    }
    if (deployment.release->has("extensible_kv_cache") && !deployment.kvCacheMemoryBytes &&
        deployment.arg("num-gpu-blocks-override").is_null() && deployment.arg("enable-extensible-kv-cache") != false) {
        return 1;
    }
    const Flag* flag = deployment.release->flag("gpu-memory-utilization");
    return flag != nullptr && flag->defaultValue.is_number() ? flag->defaultValue.get<double>() : 0.92;
}

}  // namespace

int countOr(const Json& value, int otherwise) {
    const std::int64_t count = loose::integer(value).value_or(0);
    return count > 0 ? static_cast<int>(std::min(count, kLargestCount)) : otherwise;
}

int worldSizeOf(const Deployment& deployment) {
    const std::int64_t stages = countOr(deployment.arg("pipeline-parallel-size"), 1);
    return static_cast<int>(std::min(stages * deployment.tensorParallel, kLargestCount));
}

void settleModel(Deployment& deployment) {
    deployment.dtype = settledDtype(deployment);
    deployment.quantization = settledQuantization(deployment);
    deployment.kvCacheDtype = settledCacheDtype(deployment);
    const ContextLimit limit = contextLimitOf(deployment);
    deployment.fitMaxModelLen = deployment.arg("max-model-len") == -1;
    deployment.maxModelLen = countOr(deployment.arg("max-model-len"), countOr(limit.byDefault, 1));
    deployment.derivedMaxModelLen = limit.tokens > 0 ? static_cast<std::int64_t>(limit.tokens) : deployment.maxModelLen;
    deployment.enforceEager = deployment.arg("enforce-eager") == true;
    settleInputs(deployment);
}

void settleScheduler(Deployment& deployment) {
    const bool hybrid = hasRecurrentLayers(deployment.model->spec);
    deployment.chunkedPrefill = deployment.arg("enable-chunked-prefill") != false;
    deployment.prefixCaching = loose::truth(deployment.arg("enable-prefix-caching"))
                                   .value_or(!hybrid || !deployment.release->has("hybrids_without_prefix_caching"));
    deployment.asyncScheduling =
        loose::truth(deployment.arg("async-scheduling")).value_or(schedulesAsynchronously(deployment));
    deployment.hybridKvCacheManager = deployment.arg("disable-hybrid-kv-cache-manager") != true &&
                                      deployment.arg("enable-hybrid-kv-cache-manager") != false;
    if (const int tokens = countOr(deployment.arg("block-size"), 0); tokens > 0) {
        deployment.blockSize = tokens;
    }
    if (const std::int64_t bytes = loose::integer(deployment.arg("kv-cache-memory-bytes")).value_or(0); bytes > 0) {
        deployment.kvCacheMemoryBytes = bytes;
    }
    deployment.gpuMemoryUtilization = settledUtilization(deployment);
    settleBudgets(deployment);
}

void settleAttention(Deployment& deployment) {
    const Release& release = *deployment.release;
    const Json& flag = deployment.arg("attention-backend");
    deployment.backend = backendNamed(flag.is_null() ? deployment.arg("attention-config", "backend") : flag);
    deployment.flashAttnVersion = countOr(deployment.arg("attention-config", "flash_attn_version"), 0);
    if (isPackedCache(deployment.kvCacheDtype) && release.has("packed_cache_sets_flash_attn_2")) {
        deployment.flashAttnVersion = 2;
    }
    const ModelSpec& model = deployment.model->spec;
    const bool headsDiffer =
        std::ranges::adjacent_find(model.layers, std::not_equal_to{}, &LayerSpec::headSize) != model.layers.end();
    if (headsDiffer && release.lists("mixed_head_architectures", architectureOf(model))) {
        Facts facts;
        facts.setNumber("capability", recordedCapability(deployment.gpu.capability));
        facts.set("forced", release.lists("backends", deployment.backend) ? deployment.backend : "");
        facts.set("kv_cache_dtype", deployment.kvCacheDtype).setTruth("version_set", deployment.flashAttnVersion > 0);
        const std::vector<std::string_view> set = splitAt(release.answer("mixed_heads", facts), ' ');
        deployment.modelBackend = set.front() == "-" ? "" : set.front();
        deployment.flashAttnVersion = static_cast<int>(parseInteger(set.back()).value_or(deployment.flashAttnVersion));
    }
}

}  // namespace headcheck
