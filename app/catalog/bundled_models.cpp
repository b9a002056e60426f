#include "app/catalog/bundled_models.h"

#include "engine/support/installation.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// "SF*3" is three times a sliding layer and a full one.
Json layerTypesOf(std::string_view pattern) {
    const std::vector<std::string_view> parts = splitAt(pattern, '*');
    Json types = Json::array();
    for (std::int64_t repeat = parseInteger(parts.back()).value_or(0); repeat > 0; --repeat) {
        for (const char letter : parts.front()) {
            types.push_back(letter == 'S'   ? "sliding_attention"
                            : letter == 'L' ? "linear_attention"
                                            : "full_attention");
        }
    }
    return types;
}

}  // namespace

BundledModels::BundledModels() : entries_(std::move(readJsonFile(resourceDir() / "models.json").at("models"))) {}

std::vector<std::string> BundledModels::ids() const {
    std::vector<std::string> ids;
    for (const auto& entry : entries_.items()) {
        ids.push_back(entry.key());
    }
    return ids;
}

Json BundledModels::figures(const Json& entry) const {
    Json result = entry.contains("like") ? figures(entries_.at(entry["like"].get<std::string>())) : Json::object();
    for (const Json& key : entry.value("without", Json::array())) {
        result.erase(key.get<std::string>());
    }
    result.update(entry.at("figures"));
    return result;
}

std::optional<Json> BundledModels::config(std::string_view id) const {
    const auto entry = entries_.find(id);
    if (entry == entries_.end()) {
        return std::nullopt;
    }
    const Json flat = figures(*entry);
    Json config = Json::object();
    for (const auto& [path, value] : flat.items()) {
        Json* place = &config;
        for (const std::string_view key : splitAt(path, '.')) {
            place = &(*place)[std::string(key)];
        }
        *place = path.ends_with("layer_types") && value.is_string() ? layerTypesOf(value.get<std::string>()) : value;
    }
    return config;
}

}  // namespace headcheck
