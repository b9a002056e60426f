#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "app/setup/arguments/slips.h"
#include "app/verdict/fixes/move.h"
#include "app/verdict/memory/page_sizes.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr const char* kSpeculativeFlag = "speculative-config";
constexpr const char* kRunnerVariable = "VLLM_USE_V2_MODEL_RUNNER";

/// Offers what could bear on one blocker. Each offer is judged, so one that does not help costs only time.
class RefusalMoves {
public:
    RefusalMoves(const Trial& trial, const Finding& blocker)
        : trial_(trial), setup_(trial.setup), deployment_(trial.deployment), blocker_(blocker) {}

    std::vector<Move> all(const Catalog& catalog) {
        if (blocker_.id == "flag-given-twice") {
            return keepingOneOfTwo();
        }
        if (blocker_.id == "gpus-hidden") {
            const std::string& name = blocker_.flags.front();
            return {{name, 1, "unset " + name, "", {Change::dropVariable(name)}}};
        }
        offerNearestNames(*catalog.release(catalog.releaseVersions().back()));
        offerDroppingCulprits();
        offerBackends();
        offerTypes();
        offerSizes();
        offerDrafterSettings();
        offerEnvironment();
        addTextOnly(moves_, trial_);
        if (blames("model") || blames("quantization") || blocker_.stage == Stage::Model) {
            addCheckpoints(moves_, trial_, catalog, 16);
        }
        return std::move(moves_);
    }

private:
    bool blames(std::string_view flag) const { return std::ranges::find(blocker_.flags, flag) != blocker_.flags.end(); }

    /// The finding blames a flag, and then the key that it is short for.
    std::vector<Move> keepingOneOfTwo() const {
        const std::string& flag = blocker_.flags.front();
        const std::string& twin = blocker_.flags.back();
        const std::string config = twin.substr(0, twin.find('.'));
        const std::string key = twin.substr(config.size() + 1);
        const auto costOf = [&](const Json& kept) {
            return setup_.arg(flag) == setup_.arg(config, key) ? ""
                                                               : fmt::format("The value {} stays.", dumpJson(kept));
        };
        return {{flag, 1, "drop --" + flag, costOf(setup_.arg(config, key)), {Change::dropFlag(flag)}},
                {twin,
                 2,
                 Change::dropKey(config, key).describe(),
                 costOf(setup_.arg(flag)),
                 {Change::dropKey(config, key)}}};
    }

    /// For names that vLLM looks up after parsing. One that the newest release has is no typo.
    void offerNearestNames(const Release& newest) {
        static constexpr std::array<std::array<const char*, 3>, 9> kNamed{{
            {"tool-call-parser", "", "tool-call-parser"},
            {"reasoning-parser", "", "reasoning-parser"},
            {"load-format", "", "load-format"},
            {"quantization", "", "quantization_methods"},
            {"attention-backend", "", "backends"},
            {"attention-config", "backend", "backends"},
            {"spec-method", "", "speculative_methods"},
            {kSpeculativeFlag, "method", "speculative_methods"},
            {kSpeculativeFlag, "attention_backend", "backends"},
        }};
        const auto meant = [&](const std::string& written, const char* list) {
            const std::string name = std::string_view(list) == "backends" ? upperCase(written) : written;
            return deployment_.release->lists(list, name) || newest.lists(list, name)
                       ? ""
                       : pasted::nearestChoice(name, deployment_.release->list(list));
        };
        for (const auto& [flag, key, list] : kNamed) {
            const Json& value = *key == 0 ? setup_.arg(flag) : setup_.arg(flag, key);
            if (const std::string name = value.is_string() ? meant(value, list) : ""; !name.empty()) {
                moves_.push_back({*key == 0 ? flag : fmt::format("{}.{}", flag, key),
                                  0,
                                  fmt::format("write {} for {}", name, value.get<std::string>()),
                                  "",
                                  {*key == 0 ? Change::setFlag(flag, name) : Change::setKey(flag, key, name)}});
            }
        }
        for (const auto& [flag, list] :
             {std::pair{kSpeculativeFlag, "speculative_keys"}, {"attention-config", "attention_keys"}}) {
            const Json config = setup_.arg(flag).is_object() ? setup_.arg(flag) : Json::object();
            for (const auto& [key, value] : config.items()) {
                if (const std::string name = meant(key, list); !name.empty() && !config.contains(name)) {
                    moves_.push_back({fmt::format("{}.{}", flag, key),
                                      0,
                                      fmt::format("write {} for {}", name, key),
                                      "",
                                      {Change::setKey(flag, name, value), Change::dropKey(flag, key)}});
                }
            }
        }
    }

    /// Whatever the finding blames and no other move is made for.
    void offerDroppingCulprits() {
        static constexpr std::array<std::string_view, 16> kHaveOwnMoves = {"model",
                                                                           "pipeline-parallel-size",
                                                                           "data-parallel-size",
                                                                           "attention-backend",
                                                                           "attention-config.backend",
                                                                           "kv-cache-dtype",
                                                                           "dtype",
                                                                           "tensor-parallel-size",
                                                                           "max-model-len",
                                                                           "speculative-config",
                                                                           "speculative-config.model",
                                                                           "speculative-config.num_speculative_tokens",
                                                                           "speculative-config.attention_backend",
                                                                           "speculative-config.method",
                                                                           "spec-model",
                                                                           kRunnerVariable};
        for (const std::string& culprit : blocker_.flags) {
            if (pasted::guardsServer(culprit) || (std::ranges::find(kHaveOwnMoves, culprit) != kHaveOwnMoves.end() &&
                                                  blocker_.id != "value-out-of-range")) {
                continue;
            }
            const std::string flag = culprit.substr(0, culprit.find('.'));
            const std::string key = culprit.substr(std::min(flag.size() + 1, culprit.size()));
            if (setup_.environment.contains(culprit)) {
                moves_.push_back({culprit,
                                  9,
                                  "unset " + culprit,
                                  "You lose what the variable asked for.",
                                  {Change::dropVariable(culprit)}});
            } else if (key.empty() ? setup_.args.contains(flag) : !setup_.arg(flag, key).is_null()) {
                moves_.push_back({familyOfFlag(culprit),
                                  9,
                                  "drop --" + culprit,
                                  "vLLM's default takes its place.",
                                  {key.empty() ? Change::dropFlag(flag) : Change::dropKey(flag, key)}});
            }
        }
    }

    static std::string familyOfFlag(const std::string& flag) {
        if (flag == "attention-config") {
            return "backend";
        }
        return flag == "max-num-batched-tokens" ? "budget" : flag == "max-num-seqs" ? "sequences" : flag;
    }

    /// Those that take every layer kind of the target, or of the drafter, in vLLM's order of preference.
    std::vector<std::string> backendsFor(bool drafter) const {
        std::vector<std::string> backends;
        bool first = true;
        for (const LayerVerdict& row : trial_.verdict.layers) {
            if (row.kind.drafter != drafter) {
                continue;
            }
            for (const Cell& cell : row.cells) {
                // The DIFFKV backends are made for models whose keys and values differ in width.
                if (cell.state != CellState::Accepts || cell.backend.ends_with("_DIFFKV")) {
                    std::erase(backends, cell.backend);
                } else if (first) {
                    backends.push_back(cell.backend);
                }
            }
            first = false;
        }
        return backends;
    }

    void offerBackends() {
        std::vector<Change> unforce;
        if (setup_.args.contains("attention-backend")) {
            unforce.push_back(Change::dropFlag("attention-backend"));
        }
        if (!setup_.arg("attention-config", "backend").is_null()) {
            unforce.push_back(Change::dropKey("attention-config", "backend"));
        }
        if (!unforce.empty()) {
            moves_.push_back({"backend", 1, "let vLLM choose the backend", "", unforce});
        }
        if (!setup_.arg(kSpeculativeFlag, "attention_backend").is_null()) {
            moves_.push_back({"drafter backend",
                              1,
                              "let the drafter choose its own backend",
                              "",
                              {Change::dropKey(kSpeculativeFlag, "attention_backend")}});
        }
        if (blocker_.stage < Stage::Backend) {
            return;
        }
        double loss = 3;
        for (const std::string& backend : backendsFor(false)) {
            if (backend != deployment_.backend) {
                moves_.push_back({"backend", loss += 0.1, "use the backend " + backend, "", {}});
                if (!setup_.arg("attention-config", "backend").is_null()) {
                    moves_.back().changes.push_back(Change::dropKey("attention-config", "backend"));
                }
                moves_.back().changes.push_back(Change::setFlag("attention-backend", backend));
            }
        }
        loss = 2;
        for (const std::string& backend :
             setup_.args.contains(kSpeculativeFlag) ? backendsFor(true) : std::vector<std::string>()) {
            moves_.push_back({"drafter backend",
                              loss += 0.1,
                              "give the drafter the backend " + backend,
                              "",
                              {Change::setKey(kSpeculativeFlag, "attention_backend", backend)}});
        }
    }

    void offerTypes() {
        const bool asked = setup_.args.contains("kv-cache-dtype") && setup_.arg("kv-cache-dtype") != "auto";
        const bool eightBits = elementBytes(storageOf(deployment_, deployment_.kvCacheDtype)) == 1;
        const std::string doubled = eightBits ? "The cache holds fewer tokens." : "";
        if (asked) {
            moves_.push_back({"cache",
                              eightBits ? 10.0 : 2.0,
                              "drop --kv-cache-dtype",
                              doubled,
                              {Change::dropFlag("kv-cache-dtype")}});
        }
        if (eightBits) {  // The checkpoint may ask for FP8 by itself.
            moves_.push_back({"cache",
                              11,
                              "keep the KV cache in " + deployment_.dtype,
                              doubled,
                              {Change::setFlag("kv-cache-dtype", deployment_.dtype)}});
        }
        if (eightBits && deployment_.kvCacheDtype != "fp8" && deployment_.kvCacheDtype != "fp8_e4m3") {
            const bool narrower =
                !containsText(deployment_.kvCacheDtype, "fp8") && !containsText(deployment_.kvCacheDtype, "int8");
            moves_.push_back({"cache",
                              7,
                              "use a plain fp8 KV cache",
                              narrower ? doubled : "",
                              {Change::setFlag("kv-cache-dtype", "fp8")}});
        }
        if (setup_.args.contains("dtype") && setup_.arg("dtype") != "auto") {
            moves_.push_back({"dtype",
                              5,
                              "drop --dtype",
                              "The model runs in the type that vLLM picks for it.",
                              {Change::dropFlag("dtype")}});
        }
        for (const char* dtype : {"bfloat16", "float16"}) {
            if (deployment_.dtype != dtype && (blames("dtype") || blocker_.stage != Stage::Config)) {
                moves_.push_back({"dtype",
                                  dtype[0] == 'b' ? 6.0 : 19.0,
                                  fmt::format("run in {}", dtype),
                                  dtype[0] == 'b' ? "" : "float16 overflows sooner: check the output.",
                                  {Change::setFlag("dtype", dtype)}});
            }
        }
    }

    void offerSizes() {
        const std::int64_t drafts = deployment_.speculation ? std::max(deployment_.speculation->tokens, 0) : 0;
        if (blames("max-num-batched-tokens") || blames("max-num-seqs")) {
            const std::int64_t forDrafts = deployment_.maxNumSeqs * (drafts + 1) + (drafts > 0 ? 2048 : 0);
            const auto rounded = static_cast<std::int64_t>(
                std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(forDrafts, 4096))));
            for (const std::int64_t budget :
                 {rounded, 4 * rounded, deployment_.chunkedPrefill ? 0 : deployment_.maxModelLen}) {
                if (budget > deployment_.maxNumBatchedTokens) {
                    moves_.push_back({"budget",
                                      2 + static_cast<double>(budget) / 2048,
                                      fmt::format("raise --max-num-batched-tokens to {}", budget),
                                      "A larger batch leaves less memory for the cache.",
                                      {Change::setFlag("max-num-batched-tokens", budget)}});
                }
            }
            const std::int64_t room = deployment_.maxNumBatchedTokens / (drafts > 0 ? 2 * (drafts + 1) : 1);
            addSequences(moves_, trial_,
                         static_cast<int>(
                             std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(room, 0, 1 << 20)))));
        }
        if (blames("max-model-len") && deployment_.derivedMaxModelLen > 0 &&
            (blocker_.id == "context-too-long" || blocker_.id == "value-out-of-range")) {
            moves_.push_back({"context limit",
                              8,
                              fmt::format("set --max-model-len to {}", deployment_.derivedMaxModelLen),
                              "A request holds what the model was made for.",
                              {Change::setFlag("max-model-len", deployment_.derivedMaxModelLen)}});
        }
        if (blames("enable-expert-parallel") && !setup_.args.contains("enable-expert-parallel")) {
            moves_.push_back({"experts",
                              8,
                              "give each GPU whole experts",
                              "Their load may be uneven.",
                              {Change::setFlag("enable-expert-parallel", true)}});
        }
        if (blames("tensor-parallel-size") || blocker_.stage == Stage::Model) {
            for (const int ranks : std::set{1, 2, 4, 8, deployment_.gpus}) {
                if (ranks <= std::max(deployment_.gpus, 2 * deployment_.tensorParallel - 1)) {
                    addTensorParallel(moves_, trial_, ranks);
                }
            }
        }
    }

    void offerDrafterSettings() {
        if (!deployment_.speculation) {
            return;
        }
        const Speculation& speculation = *deployment_.speculation;
        const DrafterSpec* drafter =
            speculation.drafter && speculation.drafter->spec.drafter ? &*speculation.drafter->spec.drafter : nullptr;
        const int trained = drafter == nullptr       ? 0
                            : drafter->blockSize > 1 ? drafter->blockSize - 1
                                                     : drafter->speculativeTokens;
        const auto offerLength = [&](int tokens, double loss, const char* cost) {
            const bool ownFlag = setup_.args.contains("spec-tokens") || !setup_.args.contains(kSpeculativeFlag);
            moves_.push_back({"draft length",
                              loss,
                              fmt::format("draft {} token{} a round", tokens, tokens == 1 ? "" : "s"),
                              cost,
                              {ownFlag ? Change::setFlag("spec-tokens", tokens)
                                       : Change::setKey(kSpeculativeFlag, "num_speculative_tokens", tokens)}});
        };
        if (speculation.tokens <= 0 || setup_.arg(kSpeculativeFlag, "num_speculative_tokens").is_null()) {
            offerLength(trained > 0 ? trained : 3, 0.5, "");
        }
        const bool sized = blames("speculative-config.num_speculative_tokens") || blames("max-num-batched-tokens");
        for (int tokens = speculation.tokens / 2; sized && tokens >= 1; tokens /= 2) {
            offerLength(tokens, 10 + 2.0 * speculation.tokens / tokens, "Shorter drafts gain less.");
        }
        if (drafter != nullptr && !drafter->verifier.empty() && setup_.drafter().empty()) {
            const Json config = {{"method", drafter->algorithm},
                                 {"model", setup_.model},
                                 {"num_speculative_tokens", std::max(speculation.tokens, 1)}};
            moves_.push_back({"drafter form",
                              1,
                              "name the target, and the drafter in --speculative-config",
                              "",
                              {Change::setModel(drafter->verifier), Change::setFlag(kSpeculativeFlag, config)}});
        } else if (drafter != nullptr && speculation.method != drafter->algorithm) {
            moves_.push_back({"method",
                              0.5,
                              "set the drafter's method to " + drafter->algorithm,
                              "",
                              {setup_.args.contains("spec-method")
                                   ? Change::setFlag("spec-method", drafter->algorithm)
                                   : Change::setKey(kSpeculativeFlag, "method", drafter->algorithm)}});
        }
    }

    void offerEnvironment() {
        if (blames("trust-remote-code")) {
            moves_.push_back({"remote code",
                              28,
                              "add --trust-remote-code",
                              "vLLM runs the checkpoint's own Python code.",
                              {Change::setFlag("trust-remote-code", true)}});
        }
        if (setup_.environment.contains(kRunnerVariable)) {
            moves_.push_back(
                {"runner", 2, fmt::format("unset {}", kRunnerVariable), "", {Change::dropVariable(kRunnerVariable)}});
        } else if (blocker_.stage >= Stage::Config) {
            const char* value = deployment_.runner == Runner::V1 ? "1" : "0";
            moves_.push_back({"runner",
                              blames(kRunnerVariable) ? 3.0 : 20.0,
                              fmt::format("set {}={}", kRunnerVariable, value),
                              "It is not the model runner that this release would pick.",
                              {Change::setVariable(kRunnerVariable, value)}});
        }
        const std::string& tested = deployment_.release->transformers;
        if (deployment_.transformers != tested && blocker_.stage <= Stage::Model) {
            moves_.push_back({"transformers",
                              6,
                              "install transformers " + tested,
                              "You have a package to pin.",
                              {Change::setPackage("transformers", tested)}});
        }
    }

    const Trial& trial_;
    const Setup& setup_;
    const Deployment& deployment_;
    const Finding& blocker_;
    std::vector<Move> moves_;
};

}  // namespace

std::vector<Move> movesPastRefusal(const Trial& trial, const Finding& blocker, const Catalog& catalog) {
    return RefusalMoves(trial, blocker).all(catalog);
}

}  // namespace headcheck
