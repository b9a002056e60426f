#include <algorithm>

#include "app/catalog/model.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/model_facts.h"
#include "app/verdict/resolve/steps.h"
#include "app/verdict/stages/model_config.h"
#include "app/verdict/stages/stages.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr const char* kDraftTokensFlag = "speculative-config.num_speculative_tokens";

/// What pydantic finds before any of vLLM's own code runs; it reports all of it in one error.
bool checkDrafterFields(const Deployment& deployment, const Speculation& speculation, const Refuser& refuse) {
    const Release& release = *deployment.release;
    std::vector<std::string> complaints;
    std::vector<std::string> causes;
    std::vector<std::string> flags;
    const auto complain = [&](const std::string& key, const std::string& complaint, std::string cause) {
        complaints.push_back(complaint);
        causes.push_back(std::move(cause));
        flags.push_back("speculative-config." + key);
    };
    const Json& tokens = loose::member(speculation.config, "num_speculative_tokens");
    if (!tokens.is_null() && countOr(tokens, 0) == 0) {
        complain("num_speculative_tokens",
                 loose::integer(tokens) ? "num_speculative_tokens Input should be greater than 0"
                                        : std::string("num_speculative_tokens Input should be a valid integer") +
                                              (tokens.is_string()   ? ", unable to parse string as an integer"
                                               : tokens.is_number() ? ", got a number with a fractional part"
                                                                    : ""),
                 "draft length " + dumpJson(tokens));
    }
    const Json& method = loose::member(speculation.config, "method");
    if (!method.is_null() && !release.lists("speculative_methods", loose::text(method))) {
        std::vector<std::string> methods = release.list("speculative_methods");
        std::ranges::transform(methods, methods.begin(), [](const std::string& name) { return "'" + name + "'"; });
        complain("method", "method Input should be " + inProse(methods, "or"),
                 "speculative method " + dumpJson(method));
    }
    if (!speculation.backend.empty() && release.lists("speculative_keys", "attention_backend") &&
        !release.lists("backends", speculation.backend)) {
        complain("attention_backend", unknownBackendComplaint(release, "attention_backend", speculation.backend),
                 "backend " + speculation.backend);
    }
    for (const auto& entry : speculation.config.items()) {
        if (!release.lists("speculative_keys", entry.key())) {
            complain(entry.key(), entry.key() + " Unexpected keyword argument", fmt::format("key \"{}\"", entry.key()));
        }
    }
    if (!complaints.empty()) {
        refuse.withError(
            {"speculative-config-invalid", fmt::format("vLLM {} has no {}", release.version, inProse(causes, "and no")),
             "--speculative-config holds what this release does not take: it is misspelt, or belongs to another "
             "release.",
             flags},
            validationError("SpeculativeConfig", complaints));
    }
    return complaints.empty();
}

void refuseMissingLength(const Speculation& speculation, const Release& release, const Refuser& refuse) {
    Refusal refusal{"draft-length-missing",
                    "The draft length is missing",
                    "Add num_speculative_tokens to --speculative-config.",
                    {kDraftTokensFlag}};
    const std::optional<DrafterSpec> drafter = speculation.drafter ? speculation.drafter->spec.drafter : std::nullopt;
    if (drafter && drafter->speculativeTokens > 0) {
        refusal.explanation += fmt::format(
            " The drafter's config proposes {}, but vLLM reads that only when the drafter is given as the model.",
            drafter->speculativeTokens);
    }
    if ((speculation.drafter || release.has("mtp_without_token_count")) && speculation.method == "mtp" &&
        release.has("mtp_needs_token_count")) {
        refuse.withError(std::move(refusal), "TypeError: '>' not supported between instances of 'NoneType' and 'int'");
    } else {
        refuse(std::move(refusal), speculation.drafter ? "draft_tokens_missing" : "draft_tokens_required");
    }
}

/// The drafter's own config, and whether its method can use it.
bool checkDrafterCheckpoint(const Deployment& deployment, const Speculation& speculation, const Refuser& refuse) {
    const Release& release = *deployment.release;
    const ModelSpec& drafter = speculation.drafter->spec;
    const bool speculators = drafter.drafter && drafter.drafter->format == DrafterFormat::Speculators;
    if (speculators ? !checkSpeculatorsType(deployment, drafter, refuse)
                    : !checkModelType(deployment, drafter, refuse)) {
        return false;
    }
    if (drafter.drafter && drafter.drafter->format == DrafterFormat::ZLab &&
        !release.lists("architectures", architectureOf(drafter))) {
        refuseArchitecture(deployment, drafter, refuse);
        return false;
    }
    const bool assistant = drafter.drafter && drafter.drafter->format == DrafterFormat::Assistant;
    if (speculation.method == "mtp" &&
        (assistant ? !release.has("gemma4_assistants") : drafter.predictionLayers == 0)) {
        return !refuse(
            {"draft-method-unsupported",
             fmt::format("vLLM {} cannot use this drafter for MTP", release.version),
             assistant ? "Gemma-4's assistants came with a later release." : "The checkpoint has no MTP layers.",
             {"speculative-config.method"}},
            "draft_method_unsupported", speculation.method);
    }
    return true;
}

bool checkDrafterless(const Deployment& deployment, const Speculation& speculation, const Refuser& refuse) {
    const std::string& method = speculation.method;
    if (method.starts_with("ngram")) {
        const auto least = loose::integer(loose::member(speculation.config, "prompt_lookup_min"));
        const auto most = loose::integer(loose::member(speculation.config, "prompt_lookup_max"));
        return !least || !most || *least <= *most ||
               !refuse({"lookup-range",
                        "prompt_lookup_min is above prompt_lookup_max",
                        "They bound the length of the n-gram that is looked up.",
                        {"speculative-config.prompt_lookup_min"}},
                       "lookup_range", *least, *most);
    }
    if (speculation.tokens == 0) {
        return true;
    }
    if (method == "mtp" && deployment.model->spec.predictionLayers == 0) {
        return !refuse({"draft-method-unsupported",
                        "The model has no MTP layers of its own",
                        "Name a drafter with \"model\" in --speculative-config.",
                        {"speculative-config.method"}},
                       "draft_method_unsupported", method);
    }
    if (method == "draft_model" || method.starts_with("eagle") || method == "dflash") {
        return !refuse({"drafter-missing",
                        "--speculative-config names no drafter",
                        fmt::format("The method {} needs a \"model\".", method),
                        {"speculative-config.model"}},
                       "draft_model_missing");
    }
    return true;
}

void checkDrafterAgainstTarget(const Deployment& deployment, const Speculation& speculation, const Refuser& refuse) {
    const ModelSpec& target = deployment.model->spec;
    const std::vector<std::string> targets = deployment.release->list("hidden_state_targets");
    const std::string& type = target.textModelType.empty() ? target.modelType : target.textModelType;
    if ((speculation.method == "eagle3" || speculation.method == "dflash") &&
        std::ranges::none_of(targets, [&](const std::string& name) { return containsText(type, name); })) {
        refuse({"drafter-target-unsupported",
                fmt::format("vLLM {} has no {} for {} models", deployment.release->version, speculation.method, type),
                "The drafter reads the target's hidden states, which this model's class does not hand out.",
                {"speculative-config"}},
               "draft_target_unsupported", speculation.method, pythonList(targets), fmt::format("'{}'", type));
    }
    if (speculation.method == "draft_model" && speculation.drafter &&
        speculation.drafter->spec.vocabulary != target.vocabulary &&
        loose::member(speculation.config, "use_heterogeneous_vocab") != true) {
        refuse({"drafter-vocabulary",
                "The drafter has another vocabulary than the target",
                "A draft model must use the target's tokenizer.",
                {"speculative-config.model"}},
               "draft_vocabulary", target.vocabulary, speculation.drafter->spec.vocabulary);
    }
}

}  // namespace

void checkDrafterConfig(const Deployment& deployment, const Speculation& speculation, Verdict& verdict) {
    const Release& release = *deployment.release;
    const ModelSpec& drafter = (speculation.drafter ? speculation.drafter : deployment.model)->spec;
    if (deployment.drafterName == deployment.modelName && !readsSpeculatorsType(release, drafter)) {
        return;
    }
    const Refuser refuse(release, verdict, Stage::Config, "SpeculativeConfig");
    const bool fieldsHold = checkDrafterFields(deployment, speculation, refuse);
    if (!release.lists("speculative_methods", speculation.method) ||
        !(speculation.drafter ? checkDrafterCheckpoint : checkDrafterless)(deployment, speculation, refuse)) {
        return;
    }
    if (speculation.tokens == 0 &&
        (fieldsHold || loose::member(speculation.config, "num_speculative_tokens").is_null())) {
        refuseMissingLength(speculation, release, refuse);
    }
    const int layers = speculation.drafter ? 1 : drafter.predictionLayers;
    if (speculation.method == "mtp" && layers > 0 && speculation.tokens > layers && speculation.tokens % layers != 0) {
        refuse({"draft-length-indivisible",
                "The draft length does not suit the MTP layers",
                fmt::format("It must be a multiple of their number, {}.", layers),
                {kDraftTokensFlag}},
               "draft_tokens_indivisible", speculation.tokens, layers);
    }
    if (speculation.tensorParallel != 1 && speculation.tensorParallel != deployment.tensorParallel &&
        buildsDrafter(deployment)) {
        refuse({"drafter-parallelism",
                "The drafter's parallel size is neither 1 nor the target's",
                "vLLM runs a drafter on one GPU or on all.",
                {"speculative-config.draft_tensor_parallel_size"}},
               "draft_parallelism", speculation.tensorParallel);
    }
    if (!loose::member(speculation.config, "tensor_parallel_size").is_null()) {
        refuse({"drafter-parallelism",
                "--speculative-config takes no tensor_parallel_size",
                "The key is draft_tensor_parallel_size.",
                {"speculative-config.tensor_parallel_size"}},
               "draft_parallelism_key");
    }
    checkHeadsDivide(drafter, speculation.drafter ? speculation.tensorParallel : deployment.tensorParallel, refuse);
    checkDrafterAgainstTarget(deployment, speculation, refuse);
}

}  // namespace headcheck
