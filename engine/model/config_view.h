#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"

namespace headcheck {

/// Typed access to one object of a config. A null counts as absent; a wrong type throws InputError with the key's path.
class ConfigView {
public:
    /// Spellings of one key; the first that is present counts.
    using Keys = std::initializer_list<std::string_view>;

    ConfigView(const Json& object, std::string place) : object_(&object), place_(std::move(place)) {}

    const Json& json() const { return *object_; }
    const Json* find(std::string_view key) const;
    bool has(std::string_view key) const { return find(key) != nullptr; }

    /// An empty view if the key is absent or holds no object.
    ConfigView child(std::string_view key) const;

    /// Within 0 and `limit`. Of a list, as some configs give one value for each layer, the largest.
    int count(Keys keys, int limit, int fallback = 0) const;
    double number(Keys keys, double fallback) const;
    /// A number that cannot be negative.
    double magnitude(Keys keys, double fallback) const;
    std::optional<bool> optionalFlag(std::string_view key) const;
    bool flag(std::string_view key, bool fallback = false) const { return optionalFlag(key).value_or(fallback); }
    std::string text(Keys keys, std::string_view fallback = {}) const;

    /// A single value counts as a list of one.
    std::vector<int> integers(Keys keys) const;
    std::vector<std::string> texts(Keys keys) const;

    [[noreturn]] void refuse(std::string_view key, std::string_view cause) const;

private:
    std::string_view present(Keys keys) const;

    const Json* object_;
    std::string place_;  ///< "config.json: text_config."
};

}  // namespace headcheck
