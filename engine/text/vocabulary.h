#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/support/json.h"

namespace headcheck {

inline constexpr std::int32_t kMaxTokenIds = 1 << 20;

/// Throws InputError unless it is a whole number below kMaxTokenIds.
std::int32_t readTokenId(const Json& id);

/// Tokens and their ids, in both directions.
class Vocabulary {
public:
    Vocabulary() = default;
    Vocabulary(Vocabulary&&) = default;
    Vocabulary& operator=(Vocabulary&&) = default;

    void add(std::string token, std::int32_t id);
    std::optional<std::int32_t> idOf(std::string_view token) const;
    /// Empty for an id that has none.
    std::string_view tokenOf(std::int32_t id) const;
    std::int32_t size() const { return static_cast<std::int32_t>(tokens_.size()); }

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> ids_;
    std::vector<const std::string*> tokens_;  ///< The keys of ids_, which is why this cannot be copied.
};

}  // namespace headcheck
