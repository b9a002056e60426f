#include "app/catalog/bundled_models.h"

#include <fmt/format.h>

#include "app/catalog/json_cursor.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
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

BundledModels::BundledModels() {
    const std::filesystem::path path = resourceDir() / "models.json";
    const std::string file = readFile(path);
    try {
        JsonCursor json(file);
        json.object([&](std::string_view key) {
            if (key == "models") {
                json.object([&](std::string_view id) { entries_.emplace(id, json.skip()); });
            } else {
                json.skip();
            }
        });
    } catch (const InputError& error) {
        throw InputError(fmt::format("{} is damaged: {}. Install Headcheck again.", path.string(), error.what()));
    }
}

std::vector<std::string> BundledModels::ids() const {
    std::vector<std::string> ids;
    ids.reserve(entries_.size());
    for (const auto& entry : entries_) {
        ids.push_back(entry.first);
    }
    return ids;
}

BundledModels::Figures BundledModels::figures(const std::string& id) const {
    Figures result;
    JsonCursor json(entries_.at(id));
    json.object([&](std::string_view key) {  // "like" comes first, then "without".
        if (key == "like") {
            result = figures(json.text());
        } else if (key == "without") {
            json.array([&] { result.erase(json.text()); });
        } else {
            json.object([&](std::string_view path) { result.insert_or_assign(std::string(path), json.skip()); });
        }
    });
    return result;
}

std::optional<Json> BundledModels::config(std::string_view id) const {
    const auto entry = entries_.find(id);
    if (entry == entries_.end()) {
        return std::nullopt;
    }
    Json config = Json::object();
    for (const auto& [path, written] : figures(entry->first)) {
        Json value = JsonCursor(written).value();
        Json* place = &config;
        for (const std::string_view key : splitAt(path, '.')) {
            place = &(*place)[std::string(key)];
        }
        *place = path.ends_with("layer_types") && value.is_string() ? layerTypesOf(value.get<std::string>())
                                                                    : std::move(value);
    }
    return config;
}

}  // namespace headcheck
