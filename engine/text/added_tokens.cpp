#include "engine/text/added_tokens.h"

#include "engine/text/unicode.h"

namespace headcheck {

void AddedTokens::add(const std::string& text, AddedToken token) {
    if (!text.empty()) {
        tokens_[text] = token;
        lengthsByFirstByte_[static_cast<std::uint8_t>(text.front())].insert(text.size());
    }
}

const AddedTokens::Map::value_type* AddedTokens::longestAtStart(std::string_view text) const {
    for (const std::size_t length : lengthsByFirstByte_[static_cast<std::uint8_t>(text.front())]) {
        if (const auto found = tokens_.find(text.substr(0, length)); found != tokens_.end()) {
            return &*found;
        }
    }
    return nullptr;
}

std::vector<AddedTokens::Piece> AddedTokens::cut(std::string_view text) const {
    std::vector<Piece> pieces;
    for (std::size_t at = 0; at < text.size();) {
        const Map::value_type* found = longestAtStart(text.substr(at));
        if (found == nullptr) {
            ++at;
            continue;
        }
        const auto& [content, token] = *found;
        const std::string_view before = text.substr(0, at);
        if (const auto kept = token.eatsSpaceBefore ? withoutTrailingSpace(before) : before; !kept.empty()) {
            pieces.push_back({kept, std::nullopt});
        }
        pieces.push_back({content, token.id});
        text.remove_prefix(at + content.size());
        text = token.eatsSpaceAfter ? withoutLeadingSpace(text) : text;
        at = 0;
    }
    if (!text.empty()) {
        pieces.push_back({text, std::nullopt});
    }
    return pieces;
}

}  // namespace headcheck
