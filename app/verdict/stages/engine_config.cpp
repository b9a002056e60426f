#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "app/catalog/model.h"
#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/stages/model_config.h"
#include "app/verdict/stages/stages.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr const char* kBudgetFlag = "max-num-batched-tokens";

void checkScheduler(const Deployment& deployment, const Refuser& refuse) {
    const std::int64_t budget = deployment.maxNumBatchedTokens;
    if (!deployment.chunkedPrefill && budget < deployment.maxModelLen) {
        refuse({"budget-below-context",
                "A whole prompt does not fit the token budget",
                "Without chunked prefill, one step must hold the longest prompt.",
                {kBudgetFlag, "enable-chunked-prefill"}},
               "budget_below_context", budget, deployment.maxModelLen);
    }
    if (budget < deployment.maxNumSeqs) {
        refuse({"budget-below-sequences",
                "The token budget is smaller than the number of sequences",
                "Each running sequence takes at least one token of a step.",
                {kBudgetFlag, "max-num-seqs"}},
               "budget_below_sequences", budget, deployment.maxNumSeqs);
    }
}

/// vLLM's parser builds the AttentionConfig, so its faults are the parser's.
void checkAttentionConfig(const Deployment& deployment, Verdict& verdict) {
    const Release& release = *deployment.release;
    const Json& config = deployment.arg("attention-config");
    if (!config.is_object()) {
        return;
    }
    std::vector<std::string> complaints;
    if (const std::string name = backendNamed(loose::member(config, "backend"));
        !name.empty() && !release.lists("backends", name)) {
        complaints.push_back(unknownBackendComplaint(release, "backend", name));
    }
    for (const auto& entry : config.items()) {
        if (!release.lists("attention_keys", entry.key())) {
            complaints.push_back(entry.key() + " Unexpected keyword argument");
        }
    }
    if (!complaints.empty()) {
        const std::string error = validationError("AttentionConfig", complaints);
        verdict.add(blockerOf({"attention-config-invalid",
                               fmt::format("vLLM {} does not take this --attention-config", release.version),
                               "It names a key or a backend that this release lacks.",
                               {"attention-config"}},
                              Stage::Arguments,
                              "SystemExit: argument --attention-config/-ac" + error.substr(error.find(':'))));
    }
}

void checkBackendName(const Deployment& deployment, Verdict& verdict) {
    const Release& release = *deployment.release;
    const Refuser refuse(release, verdict, Stage::Config);
    if (deployment.arg("attention-backend").is_null()) {
        return;
    }
    if (!backendNamed(deployment.arg("attention-config", "backend")).empty()) {
        refuse({"backend-given-twice",
                "The backend is given twice",
                "Keep --attention-backend or --attention-config.backend.",
                {"attention-backend"}},
               "two_backend_flags");
    } else if (const std::string& name = deployment.backend; !name.empty() && !release.lists("backends", name)) {
        refuse.withError({"backend-unknown",
                          fmt::format("vLLM {} has no backend {}", release.version, name),
                          "The name is misspelt, or belongs to another release.",
                          {"attention-backend"}},
                         release.has("backend_flag_validated_by_config")
                             ? validationError("AttentionConfig", {unknownBackendComplaint(release, "backend", name)})
                             : unknownBackendError(release, name));
    }
}

/// vLLM refuses a flag together with the JSON key that it is short for, also where both say the same.
void checkFlagsAgainstKeys(const Deployment& deployment, Verdict& verdict) {
    static constexpr std::array<std::array<const char*, 3>, 6> kTwins{{
        {"spec-method", "speculative-config", "method"},
        {"spec-model", "speculative-config", "model"},
        {"spec-tokens", "speculative-config", "num_speculative_tokens"},
        {"enable-flashinfer-autotune", "kernel-config", "enable_flashinfer_autotune"},
        {"cudagraph-capture-sizes", "compilation-config", "cudagraph_capture_sizes"},
        {"max-cudagraph-capture-size", "compilation-config", "max_cudagraph_capture_size"},
    }};
    const Refuser refuse(*deployment.release, verdict, Stage::Config);
    for (const auto& [flag, config, key] : kTwins) {
        const bool ofDrafter = std::string_view(config) == "speculative-config";
        if (deployment.arg(flag).is_null() ||
            (ofDrafter ? !deployment.arg(config).contains(key) : deployment.arg(config, key).is_null())) {
            continue;
        }
        Refusal refusal{"flag-given-twice",
                        fmt::format("--{} is also given as {} in --{}", flag, key, config),
                        "Keep one of the two.",
                        {flag, fmt::format("{}.{}", config, key)}};
        if (ofDrafter) {
            refuse(std::move(refusal), "two_speculative_flags", fmt::format("--{}", flag), key);
        } else {
            refuse.withError(std::move(refusal), fmt::format("ValueError: {0} and {1}.{0} are mutually exclusive", key,
                                                             replaceAll(config, "-", "_")));
        }
    }
}

/// Flags whose values the parser takes unseen, and vLLM looks up later.
void checkRegisteredNames(const Deployment& deployment, Verdict& verdict) {
    const Release& release = *deployment.release;
    const auto check = [&](const std::string& flag, std::string_view plugin, Stage stage, std::string_view message) {
        const std::string name = loose::text(deployment.arg(flag));
        if (name.empty() || release.lists(flag, name) || !release.namedLists.contains(flag) ||
            !deployment.arg(plugin).is_null()) {
            return;
        }
        const std::vector<std::string> names = release.list(flag);
        Refuser(release, verdict, stage)({"name-unknown",
                                          fmt::format("vLLM {} has no --{} {}", release.version, flag, name),
                                          "The name is misspelt, or belongs to another release or to a plugin.",
                                          {flag}},
                                         message, name, fmt::format("{}", fmt::join(names, ",")));
    };
    if (deployment.arg("enable-auto-tool-choice") == true) {
        check("tool-call-parser", "tool-parser-plugin", Stage::Arguments, "unknown_tool_parser");
    }
    check("reasoning-parser", "reasoning-parser-plugin", Stage::Arguments, "unknown_reasoning_parser");
    check("load-format", "", Stage::Model, "unknown_load_format");
}

void checkQuantizationNeeds(const Deployment& deployment, const Refuser& refuse) {
    const std::string_view needs = deployment.release->answer("quantization_needs", quantizationFactsOf(deployment));
    if (needs.empty()) {
        return;
    }
    const std::string& method = deployment.quantization;
    const std::int64_t least = parseInteger(needs.substr(0, needs.find(' '))).value_or(0);
    const std::string_view dtypes = needs.substr(needs.find(' ') + 1);
    if (deployment.gpu.capability < least) {
        refuse({"quantization-gpu",
                fmt::format("The {} is too old for {} weights", deployment.gpu.shortName(), method),
                fmt::format("Their kernels need compute capability {}.{}.", least / 10, least % 10),
                {"model"}},
               "quantization_capability", method, least, deployment.gpu.capability);
    } else if (!containsText(dtypes, "torch." + deployment.dtype)) {
        refuse({"quantization-dtype",
                fmt::format("{} weights do not run in {}", method, deployment.dtype),
                "Their kernels take other activations.",
                {"dtype"}},
               "quantization_dtype", "torch." + deployment.dtype, method, dtypes);
    }
}

void checkDrafting(const Deployment& deployment, const Speculation& speculation, const Refuser& refuse) {
    const Release& release = *deployment.release;
    const std::string& method = speculation.method;
    if (deployment.arg("async-scheduling") == true && (method == "ngram" || method == "suffix" || method == "medusa")) {
        refuse({"async-with-drafter",
                fmt::format("Asynchronous scheduling does not work with {}", method),
                "Drop --async-scheduling, and vLLM turns it off by itself.",
                {"async-scheduling"}},
               "async_with_drafter");
    }
    const std::int64_t slots = (speculation.parallel ? speculation.tokens - 1 : 0) + (method == "draft_model" ? 1 : 0);
    const std::int64_t left = deployment.maxNumBatchedTokens - slots * deployment.maxNumSeqs;
    if (release.has("draft_slots_for_each_sequence") && left <= 0) {
        refuse({"budget-spent-on-drafts",
                "The drafts use up the token budget",
                fmt::format("vLLM sets aside {} tokens for each of {} sequences, which is {}, out of a budget of {}.",
                            slots, deployment.maxNumSeqs, withThousands(slots * deployment.maxNumSeqs),
                            withThousands(deployment.maxNumBatchedTokens)),
                {kBudgetFlag, "max-num-seqs", "speculative-config.num_speculative_tokens"}},
               "budget_spent_on_drafts", left);
    }
    if (deployment.arg("kv-sharing-fast-prefill") == true &&
        (method.starts_with("eagle") || method == "mtp" || speculation.parallel)) {
        refuse({"fast-prefill-with-drafter",
                "Fast prefill does not work with this drafter",
                "It skips the hidden states of the prompt, which the drafter reads.",
                {"kv-sharing-fast-prefill"}},
               "fast_prefill_with_drafter");
    }
}

void checkRunner(const Deployment& deployment, const Refuser& refuse) {
    const Facts facts = runnerFactsOf(deployment);
    const std::string error = facts.fill(deployment.release->answer("runner_error", facts));
    if (!error.empty()) {
        refuse.withError(
            {"runner-unsupported",
             fmt::format("The {} model runner cannot run this set-up", deployment.runner == Runner::V2 ? "V2" : "V1"),
             fmt::format("VLLM_USE_V2_MODEL_RUNNER picks it, and in vLLM {} it lacks{}.", deployment.release->version,
                         error.substr(error.find(':') + 1)),
             {"VLLM_USE_V2_MODEL_RUNNER"}},
            "ValueError: " + error);
    }
}

void checkCacheSettings(const Deployment& deployment, const Refuser& refuse) {
    const std::string asked = loose::text(deployment.arg("kv-cache-dtype"));
    if (asked.ends_with("float16") && asked != deployment.dtype) {
        refuse({"cache-type-mismatch",
                fmt::format("A {} cache does not suit a model that runs in {}", asked, deployment.dtype),
                "A cache that is not quantized has the model's type.",
                {"kv-cache-dtype", "dtype"}},
               "cache_type_mismatch", asked, deployment.dtype,
               deployment.dtype == "float32" ? "`auto`" : fmt::format("`auto` or `{}`", deployment.dtype));
    }
    if (alignsStates(deployment) && !deployment.chunkedPrefill) {
        refuse(
            {"states-need-chunked-prefill",
             "Prefix caching needs chunked prefill on this model",
             "The state of a recurrent layer is saved at the end of a block, so a prefill must be able to stop there.",
             {"enable-chunked-prefill", "enable-prefix-caching"}},
            "states_need_chunked_prefill");
    }
}

void checkImageBudget(const Deployment& deployment, const Refuser& refuse) {
    const std::int64_t item = tokensOfLargestItem(deployment, deployment.modalities);
    const bool whole = deployment.imageAttention || deployment.arg("disable-chunked-mm-input") == true;
    if (whole && item > deployment.maxNumBatchedTokens) {
        const bool video = item == tokensOfLargestItem(deployment, {"video"});
        refuse({"image-exceeds-budget",
                fmt::format("One {} does not fit the token budget", video ? "video" : "input item"),
                fmt::format(
                    "Its tokens see each other in both directions, so all {} must be in one step, and a step holds {}.",
                    withThousands(item), withThousands(deployment.maxNumBatchedTokens)),
                {kBudgetFlag, "limit-mm-per-prompt"}},
               "image_exceeds_budget", item, deployment.maxNumBatchedTokens);
    }
}

}  // namespace

void checkEngineConfig(const Deployment& deployment, Verdict& verdict) {
    const Release& release = *deployment.release;
    const ModelSpec& model = deployment.model->spec;
    checkScheduler(deployment, Refuser(release, verdict, Stage::Config, "SchedulerConfig"));
    checkAttentionConfig(deployment, verdict);
    checkBackendName(deployment, verdict);
    checkFlagsAgainstKeys(deployment, verdict);
    checkRegisteredNames(deployment, verdict);

    const Refuser refuse(release, verdict, Stage::Config, "VllmConfig");
    checkCacheSettings(deployment, refuse);
    if (std::ranges::find(verdict.findings, "heads-indivisible", &Finding::id) == verdict.findings.end()) {
        checkHeadsDivide(model, deployment.tensorParallel, refuse);
    }
    if (deployment.arg("enable-expert-parallel") == true && model.experts.count == 0) {
        refuse({"no-experts",
                "The model has no experts to spread",
                "--enable-expert-parallel is for mixtures of experts.",
                {"enable-expert-parallel"}},
               "no_experts");
    }
    checkQuantizationNeeds(deployment, refuse);
    if (deployment.speculation && release.lists("speculative_methods", deployment.speculation->method)) {
        checkDrafting(deployment, *deployment.speculation, refuse);
    }
    checkRunner(deployment, refuse);
    if (model.mla && deployment.kvCacheDtype.starts_with("nvfp4") && !deployment.kvCacheDtype.ends_with("_ds_mla")) {
        refuse({"cache-type-with-mla", "MLA has no nvfp4 cache", "Use fp8 or auto.", {"kv-cache-dtype"}},
               "nvfp4_cache_with_mla");
    }
    checkImageBudget(deployment, Refuser(release, verdict, Stage::Config));
}

}  // namespace headcheck
