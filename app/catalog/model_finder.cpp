#include "app/catalog/model_finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/catalog/hub.h"
#include "app/catalog/model_names.h"
#include "engine/model/hub_cache.h"
#include "engine/support/python_json.h"
#include "engine/support/text.h"
#include "engine/support/user_folders.h"

namespace headcheck {
namespace {

std::optional<Model> modelInFolder(const std::string& id, const std::filesystem::path& folder, ModelSource source) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(folder / "config.json", ignored)) {
        return std::nullopt;
    }
    Model model = makeModel(id, source, readModelConfig(folder), (folder / "config.json").string());
    model.folder = folder;
    return model;
}

Model modelOnHub(const std::string& id, const std::string& configText) {
    const std::string source = id + "/config.json";
    Json config = parsePythonJson(configText, source);
    // Older ModelOpt checkpoints, which say so in their names, keep their quantization in a file of its own.
    const bool namedQuantized = containsText(lowerCase(id), "fp4") || containsText(lowerCase(id), "fp8");
    if (namedQuantized && config.is_object() && !config.contains("quantization_config")) {
        if (const HubAnswer beside = fetchFromHub(id, "hf_quant_config.json");
            beside.status == HubAnswer::Status::Found) {
            config["quantization_config"] = parseJson(beside.text, id + "/hf_quant_config.json");
        }
    }
    return makeModel(id, ModelSource::Hub, config, source);
}

}  // namespace

Model makeModel(std::string id, ModelSource source, const Json& config, std::string_view place) {
    ModelSpec spec = readModelSpec(config, place);
    return {.id = std::move(id), .source = source, .spec = std::move(spec)};
}

std::optional<Model> ModelFinder::findKnown(const std::string& id) const {
    if (!isRepositoryId(id)) {
        return std::nullopt;
    }
    for (const std::filesystem::path& folder : folders_) {
        for (const std::string& inner : {replaceAll(id, "/", "--"), id}) {
            if (auto model = modelInFolder(id, folder / inner, ModelSource::Folder)) {
                return model;
            }
        }
    }
    if (const auto snapshot = findInHubCache(id)) {
        return modelInFolder(id, *snapshot, ModelSource::Cache);
    }
    if (auto config = bundled_.config(id)) {
        return makeModel(id, ModelSource::Bundled, *config, id);
    }
    return std::nullopt;
}

std::vector<std::string> ModelFinder::ids() const {
    std::vector<std::string> ids = bundled_.ids();
    std::error_code ignored;
    for (const std::filesystem::path& folder : folders_) {
        for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
            std::string id = entry.path().filename();
            if (const std::size_t mark = id.find("--"); mark != std::string::npos) {
                id.replace(mark, 2, "/");
            }
            if (isRepositoryId(id) && std::filesystem::exists(entry.path() / "config.json", ignored)) {
                ids.push_back(id);
            }
        }
    }
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
}

std::optional<Model> ModelFinder::findByLikeName(const std::string& name) const {
    const std::optional<NameMatch> match = matchModelName(name, ids());
    std::optional<Model> model = match ? findKnown(match->id) : std::nullopt;
    if (!model) {
        return std::nullopt;
    }
    if (!match->quantization.is_null()) {
        Json config = model->spec.config();
        config["quantization_config"] = match->quantization;
        model = makeModel(model->id, model->source, config, model->id);
    }
    model->note =
        fmt::format("The config.json of {} is not here, so by its name it was taken for {}{}.", name, model->id,
                    match->quantization.is_null() ? ""
                    : match->quantization.empty() ? ", but in 16 bits"
                                                  : ", quantized in the usual way");
    return model;
}

Model ModelFinder::find(const std::string& name) const {
    if (auto model = name.empty() ? std::nullopt : modelInFolder(name, withHomeExpanded(name), ModelSource::Folder)) {
        return std::move(*model);
    }
    if (auto model = findKnown(name)) {
        return std::move(*model);
    }
    for (const std::string& id : ids()) {  // The hub ignores case.
        if (auto model = lowerCase(id) == lowerCase(name) ? findKnown(id) : std::nullopt) {
            return std::move(*model);
        }
    }
    HubAnswer answer{.text = fmt::format("{} is no folder with a config.json on this machine.", name)};
    if (isRepositoryId(name) && (offline_ || hubIsOffline())) {
        answer.text = fmt::format("{} is not on this machine, and the hub is not asked while offline.", name);
    } else if (isRepositoryId(name)) {
        answer = fetchFromHub(name, "config.json");
    }
    if (answer.status == HubAnswer::Status::Found) {
        return modelOnHub(name, answer.text);
    }
    if (auto model = findByLikeName(name)) {
        if (answer.status == HubAnswer::Status::Missing || answer.status == HubAnswer::Status::Refused) {
            model->note += " " + answer.text;
        }
        return std::move(*model);
    }
    throw ModelNotFound(answer.text +
                        " You can also give its config.json as one more file, or its folder with --models.");
}

}  // namespace headcheck
