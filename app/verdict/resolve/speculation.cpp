#include <array>
#include <utility>

#include "app/catalog/model.h"
#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/resolve/steps.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

std::string settledMethod(const Deployment& deployment, const Speculation& speculation) {
    const Release& release = *deployment.release;
    std::string method = loose::text(loose::member(speculation.config, "method"));
    if (method.empty()) {
        method = containsText(loose::text(loose::member(speculation.config, "model")), "ngram") && !speculation.drafter
                     ? "ngram"
                     : "draft_model";
    }
    if (release.lists("mtp_types", method)) {
        method = "mtp";
    }
    if (!speculation.drafter || method.starts_with("eagle") || method == "dflash" || method == "dspark") {
        return method;
    }
    // vLLM goes by the drafter's name.
    const std::string name = lowerCase(deployment.drafterName);
    for (const std::string_view word : {"eagle-", "eagle3", "dflash", "dspark"}) {
        const std::string_view named = word.substr(0, word.find('-'));
        if (containsText(name, word) && release.lists("speculative_methods", named)) {
            return std::string(named);
        }
    }
    const std::optional<DrafterSpec>& drafter = speculation.drafter->spec.drafter;
    return drafter && drafter->format == DrafterFormat::Assistant && release.has("gemma4_assistants") ? "mtp" : method;
}

int tokensByDefault(const Deployment& deployment, const Speculation& speculation) {
    if (speculation.method == "suffix") {
        return countOr(loose::member(speculation.config, "suffix_decoding_max_tree_depth"), 24);
    }
    if (speculation.method == "mtp" && deployment.release->has("mtp_needs_token_count")) {
        return 0;
    }
    if (!speculation.drafter) {
        return speculation.method == "mtp" && deployment.release->has("mtp_without_token_count")
                   ? deployment.model->spec.predictionLayers
                   : 0;
    }
    if (speculation.method == "dspark" && deployment.release->has("dspark_tokens_from_block")) {
        return countOr(loose::member(speculation.drafter->spec.config(), "block_size"), 0);
    }
    return speculation.method == "mtp" ? 1 : 0;
}

}  // namespace

std::optional<Speculation> speculationAsWritten(const Deployment& deployment) {
    const Json& given = deployment.arg("speculative-config");
    Json config = Json::object();
    if (given.is_object()) {
        const bool dashes = deployment.release->has("dashes_in_speculative_keys");
        for (const auto& [key, value] : given.items()) {
            config[dashes ? replaceAll(key, "-", "_") : key] = value;
        }
    }
    for (const auto& [flag, key] : std::array<std::pair<const char*, const char*>, 3>{
             {{"spec-method", "method"}, {"spec-model", "model"}, {"spec-tokens", "num_speculative_tokens"}}}) {
        if (!deployment.arg(flag).is_null()) {
            config[key] = deployment.arg(flag);
        }
    }
    if (config.empty() && !given.is_object()) {
        return std::nullopt;
    }
    Speculation speculation;
    speculation.config = std::move(config);
    return speculation;
}

Speculation speculationOfDrafterAsModel(const Deployment& deployment) {
    const DrafterSpec given = deployment.model->spec.drafter.value_or(DrafterSpec{});
    Speculation speculation;
    speculation.drafter = deployment.model;
    speculation.config = {{"num_speculative_tokens", given.speculativeTokens}};
    if (deployment.speculation && deployment.release->has("speculators_merge_flag")) {
        speculation.config.update(deployment.speculation->config);
    }
    speculation.config["method"] = given.algorithm;
    speculation.config["model"] = deployment.modelName;
    return speculation;
}

bool namesCheckpoint(const std::string& name, const Json& speculativeConfig) {
    const std::string method = loose::text(loose::member(speculativeConfig, "method"));
    return !name.empty() && name != "ngram" && name != "[ngram]" && !method.starts_with("ngram") &&
           method != "suffix" && method != "custom_class" && method != "extract_hidden_states";
}

void settleSpeculation(Deployment& deployment) {
    if (deployment.speculation) {
        Speculation& speculation = *deployment.speculation;
        const auto key = [&](std::string_view name) -> const Json& { return loose::member(speculation.config, name); };
        speculation.method = settledMethod(deployment, speculation);
        speculation.tokens = countOr(key("num_speculative_tokens"), tokensByDefault(deployment, speculation));
        speculation.parallel =
            speculation.method == "dflash" || speculation.method == "dspark" || key("parallel_drafting") == true;
        speculation.tensorParallel = countOr(key("draft_tensor_parallel_size"), deployment.tensorParallel);
        speculation.backend = backendNamed(key("attention_backend"));
    }
    deployment.runner =
        deployment.release->answer("runner", runnerFactsOf(deployment)) == "V2" ? Runner::V2 : Runner::V1;
}

}  // namespace headcheck
