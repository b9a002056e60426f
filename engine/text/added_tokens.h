#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck {

struct AddedToken {
    std::int32_t id = 0;
    bool eatsSpaceBefore = false;
    bool eatsSpaceAfter = false;
};

/// Tokens that are found in the text before BPE sees it; the leftmost wins, and then the longest.
class AddedTokens {
public:
    struct Piece {
        std::string_view text;
        std::optional<std::int32_t> id;  ///< None for the text between tokens, which is never empty.
    };

    void add(const std::string& text, AddedToken token);
    std::vector<Piece> cut(std::string_view text) const;

private:
    using Map = std::map<std::string, AddedToken, std::less<>>;
    const Map::value_type* longestAtStart(std::string_view text) const;

    Map tokens_;
    std::array<std::set<std::size_t, std::greater<>>, 256> lengthsByFirstByte_;
};

}  // namespace headcheck
