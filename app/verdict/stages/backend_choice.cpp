#include "app/verdict/stages/backend_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "app/catalog/model.h"
#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/stages/refusal.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

using Forcing = std::pair<Chooser, std::string>;

bool holdsName(const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
}

std::vector<std::string> prioritiesFor(const Release& release, const Facts& facts) {
    const std::vector<std::string_view> names = splitAt(release.answer("priorities", facts), ' ');
    return {names.begin(), names.end()};
}

Forcing forcingOfTarget(const Deployment& deployment) {
    if (deployment.release->lists("backends", deployment.backend)) {
        return {Chooser::Operator, deployment.backend};
    }
    return {deployment.modelBackend.empty() ? Chooser::Automatic : Chooser::Model, deployment.modelBackend};
}

Forcing forcingOfDrafter(const Deployment& deployment, const Speculation& speculation) {
    const Release& release = *deployment.release;
    const std::string target = forcingOfTarget(deployment).second;
    Forcing inherited{target.empty() ? Chooser::Automatic : Chooser::Target, target};
    Forcing own{Chooser::Automatic, ""};
    if (release.lists("backends", speculation.backend)) {
        own = {Chooser::Operator, speculation.backend};
    }
    const Forcing& ownOrInherited = own.second.empty() ? inherited : own;
    const bool assistant = speculation.method == "mtp" && speculation.drafter;  // It reads the target's cache.
    if (deployment.runner == Runner::V1) {
        return !release.has("v1_drafter_own_backend") || (assistant && !target.empty()) ? inherited : own;
    }
    if (speculation.parallel && !speculation.method.starts_with("eagle")) {
        if (speculation.method == "dspark" && release.has("v2_dspark_inherits_backend")) {
            return ownOrInherited;
        }
        return release.has("v2_dflash_own_backend") ? own : inherited;
    }
    return !assistant && release.has("v2_eagle_own_backend") ? ownOrInherited : inherited;
}

Forcing forcingOf(const Deployment& deployment, const LayerKind& kind) {
    const char* name = kind.mla ? "mla_attention" : kind.window > 0 ? "sliding_window" : "full_attention";
    const std::string forKind =
        backendNamed(loose::member(deployment.arg("attention-config", "backend_per_kind"), name));
    if (deployment.release->lists("attention_keys", "backend_per_kind") &&
        deployment.release->lists("backends", forKind)) {
        return {Chooser::Operator, forKind};
    }
    return kind.drafter && deployment.speculation ? forcingOfDrafter(deployment, *deployment.speculation)
                                                  : forcingOfTarget(deployment);
}

/// An MLA backend's constructor needs a whole layer, so it has no table.
std::string tritonMlaError(const Deployment& deployment, std::string_view cacheDtype) {
    const int capability = deployment.gpu.capability;
    const bool fp8 = cacheDtype.starts_with("fp8") && capability < 89;
    if (!fp8 && (cacheDtype != "bfloat16" || capability >= 80)) {
        return "";
    }
    return deployment.release
        ->message(fp8 ? "triton_mla_fp8" : "triton_mla_bfloat16",
                  {deployment.gpu.name, fmt::format("{}.{}", capability / 10, capability % 10),
                   capability < 80 ? "float16" : "bfloat16"})
        .value_or("");
}

/// The layers of one kind that have one cache type, and so get one backend.
class Selection {
public:
    Selection(const Deployment& deployment, const LayerKind& kind, const std::string& cacheDtype, int firstLayer)
        : deployment_(deployment),
          release_(*deployment.release),
          kind_(kind),
          facts_(factsOf(deployment, kind)),
          firstLayer_(firstLayer) {
        facts_.set("kv_cache_dtype", cacheDtype);
        priorities_ = prioritiesFor(release_, facts_);
    }

    int firstLayer() const { return firstLayer_; }

    Cell ask(const std::string& backend) const {
        Cell cell{backend, CellState::Accepts, reasonsOf(backend), ""};
        if (!cell.reasons.empty()) {
            cell.state = isMadeForOthers(cell) ? CellState::Inapplicable : CellState::Refuses;
            return cell;
        }
        cell.laterError = constructorError(backend, sharesCacheWhenBuilt());
        if (cell.laterError.empty()) {
            cell.laterError = builderError(deployment_, kind_, backend);
        }
        cell.state = cell.laterError.empty() ? CellState::Accepts : CellState::FailsLater;
        return cell;
    }

    /// Empty if there is none.
    std::string pick(const std::string& forced) const {
        if (!forced.empty()) {
            return reasonsOf(forced).empty() ? forced : "";
        }
        const auto first =
            std::ranges::find_if(priorities_, [&](const std::string& name) { return reasonsOf(name).empty(); });
        return first == priorities_.end() ? "" : *first;
    }

    int flashAttnVersion(const std::string& backend) const {
        return static_cast<int>(parseInteger(release_.answer("constructor." + backend, facts_)).value_or(0));
    }

    void addBlocker(const LayerVerdict& row, const std::string& picked, std::vector<LayerBlocker>& blockers) const {
        if (picked.empty()) {
            blockers.push_back({firstLayer_, row.forced.empty() ? noBackend(row) : refusal(row)});
        } else if (std::string error = constructorError(picked, false); !error.empty()) {
            blockers.push_back({firstLayer_, unbuildable(row, picked, std::move(error))});
        } else if (error = constructorError(picked, sharesCacheWhenBuilt()); !error.empty()) {
            blockers.push_back(
                {kind_.layers[kind_.count() - kind_.sharedKvLayers], unbuildable(row, picked, std::move(error))});
        }
    }

private:
    /// An assistant's layers are pointed at the target's cache only after they are built.
    bool sharesCacheWhenBuilt() const { return kind_.sharedKvLayers > 0 && !kind_.drafter; }

    std::vector<std::string> reasonsOf(const std::string& backend) const {
        const DecisionTable* table = release_.table("refusals." + backend);
        return table == nullptr ? std::vector<std::string>{} : table->answers(facts_);
    }

    bool isMadeForOthers(const Cell& cell) const {
        const auto says = [&](std::string_view reason) { return holdsName(cell.reasons, reason); };
        return says("sparse not supported") || says("non-sparse not supported") ||
               (says("kv_cache_dtype not supported") && containsText(cell.backend, "QUANT")) ||
               (says("compute capability not supported") && !holdsName(priorities_, cell.backend));
    }

    std::string constructorError(const std::string& backend, bool sharesCache) const {
        if (backend == "TRITON_MLA") {
            return tritonMlaError(deployment_, facts_.get("kv_cache_dtype"));
        }
        const DecisionTable* table = release_.table("constructor." + backend);
        if (table == nullptr) {
            return "";
        }
        const std::string& answer =
            sharesCache ? table->answer(Facts(facts_).setTruth("shared_kv", true)) : table->answer(facts_);
        return answer.size() > 1 ? replaceAll(facts_.fill(answer), "{0}", deployment_.gpu.name) : "";
    }

    Finding about(Refusal refusal, Stage stage, std::string error) const {
        Finding finding = blockerOf(std::move(refusal), stage, std::move(error));
        finding.layer = kind_.key;
        if (deployment_.blockSize && containsText(finding.error, "block_size not supported")) {
            finding.flags.emplace_back("block-size");
        }
        return finding;
    }

    Finding refusal(const LayerVerdict& row) const {
        const std::vector<std::string> reasons = reasonsOf(row.forced);
        Finding finding =
            about({"backend-refused", fmt::format("{} refuses {}", row.forced, kind_.description()),
                   explainRefusal(deployment_, row, reasons), flagsBehind(row)},
                  Stage::Backend,
                  release_.message("backend_refused", {"AttentionBackendEnum." + row.forced, pythonList(reasons)})
                      .value_or(""));
        finding.reasons = reasons;
        return finding;
    }

    Finding noBackend(const LayerVerdict& row) const {
        const auto truth = [&](std::string_view name) {
            return std::string(facts_.get(name) == "1" ? "True" : "False");
        };
        const std::optional<std::string> config = release_.message(
            "selector_config",
            {std::to_string(kind_.headSize), "torch." + deployment_.dtype, std::string(facts_.get("kv_cache_dtype")),
             deployment_.blockSize ? std::to_string(*deployment_.blockSize) : "None", truth("mla"), truth("sinks"),
             truth("sparse"), truth("image_attention"), truth("per_head_scales"), truth("window"), truth("non_causal"),
             truth("kv_connector")});
        std::vector<std::string> answers;
        std::vector<std::string> fewest;
        for (const std::string& backend : priorities_) {
            const std::vector<std::string> reasons = reasonsOf(backend);
            answers.push_back(fmt::format("{}: [{}]", backend, fmt::join(reasons, ", ")));
            fewest = fewest.empty() || reasons.size() < fewest.size() ? reasons : fewest;
        }
        std::vector<std::string> flags = flagsBehind(row);
        if (facts_.get("kv_cache_dtype") != "auto") {
            flags.insert(flags.begin(), "kv-cache-dtype");
        }
        return about(
            {"no-backend", "No backend accepts " + kind_.description(), explainRefusal(deployment_, row, fewest),
             flags},
            Stage::Backend,
            release_
                .message("no_backend", {"cuda", config.value_or(""), fmt::format("{{{}}}", fmt::join(answers, ", "))})
                .value_or(""));
    }

    Finding unbuildable(const LayerVerdict& row, const std::string& backend, std::string error) const {
        const bool cache = containsText(lowerCase(error), "cache");
        std::vector<std::string> flags = flagsBehind(row);
        flags.insert(cache ? flags.begin() : flags.end(), cache ? "kv-cache-dtype" : "model");
        return about(
            {"backend-unbuildable", fmt::format("{} cannot be built for {}", backend, kind_.description()),
             cache ? fmt::format("vLLM's selector lets it through, and then it has no kernel for a {} cache on the {}.",
                                 facts_.get("kv_cache_dtype"), deployment_.gpu.shortName())
                   : "vLLM's selector lets it through, and then it lacks a feature that these layers use.",
             flags},
            Stage::Model, std::move(error));
    }

    const Deployment& deployment_;
    const Release& release_;
    const LayerKind& kind_;
    Facts facts_;
    int firstLayer_;
    std::vector<std::string> priorities_;
};

}  // namespace

std::vector<std::string> backendColumns(const Deployment& deployment) {
    const Release& release = *deployment.release;
    std::vector<std::string> columns;
    const auto add = [&](const std::string& name) {
        if (!name.empty() && !holdsName(columns, name)) {
            columns.push_back(name);
        }
    };
    for (const LayerKind& kind : deployment.layerKinds) {
        std::ranges::for_each(prioritiesFor(release, factsOf(deployment, kind)), add);
    }
    for (const LayerKind& kind : deployment.layerKinds) {
        add(forcingOf(deployment, kind).second);
    }
    const bool mla = std::ranges::any_of(deployment.layerKinds, &LayerKind::mla);
    for (const std::string& name : release.list("backends")) {
        if (containsText(name, "MLA") == mla && name != "NO_ATTENTION" && !holdsName(columns, name) &&
            release.table("refusals." + name) != nullptr) {
            add(name);
        }
    }
    return columns;
}

LayerVerdict chooseBackend(const Deployment& deployment, const LayerKind& kind, const std::vector<std::string>& columns,
                           std::vector<LayerBlocker>& blockers) {
    LayerVerdict row;
    row.kind = kind;
    std::tie(row.chooser, row.forced) = forcingOf(deployment, kind);
    const auto quantized = std::ranges::mismatch(kind.layers, kind.plainCacheLayers).in1;
    const Selection most(deployment, kind, kind.kvCacheDtype, *quantized);
    for (const std::string& backend : columns) {
        row.cells.push_back(most.ask(backend));
    }
    row.backend = most.pick(row.forced);
    row.flashAttnVersion = most.flashAttnVersion(row.backend);
    const std::string picked = row.backend;

    if (!kind.plainCacheLayers.empty()) {
        const Selection plain(deployment, kind, "auto", kind.plainCacheLayers.front());
        const std::string other = plain.pick(row.forced);
        // That backend's cell speaks of the layers that it serves, or of those that it is asked about first.
        const bool refusesFirst = other.empty() && (!picked.empty() || plain.firstLayer() < most.firstLayer());
        const auto cell = std::ranges::find(row.cells, other.empty() ? row.forced : other, &Cell::backend);
        if (cell != row.cells.end() && (row.forced.empty() || refusesFirst)) {
            *cell = plain.ask(cell->backend);
        }
        row.backend = other.empty() ? "" : picked;
        row.plainCacheBackend = other == picked ? "" : other;
        row.flashAttnVersion =
            plain.firstLayer() < most.firstLayer() ? plain.flashAttnVersion(other) : row.flashAttnVersion;
        plain.addBlocker(row, other, blockers);
    }
    most.addBlocker(row, picked, blockers);
    for (Cell& cell : row.cells) {
        cell.state =
            cell.backend == row.forced && cell.state == CellState::Inapplicable ? CellState::Refuses : cell.state;
    }
    return row;
}

}  // namespace headcheck
