#include "engine/text/vocabulary.h"

#include <fmt/format.h>

#include <utility>

#include "engine/support/error.h"

namespace headcheck {

std::int32_t readTokenId(const Json& id) {
    if (!id.is_number_unsigned() || id.get<std::uint64_t>() >= kMaxTokenIds) {
        throw InputError(fmt::format("the token id {:.40} is not a whole number below {}", dumpJson(id), kMaxTokenIds));
    }
    return id.get<std::int32_t>();
}

void Vocabulary::add(std::string token, std::int32_t id) {
    if (ids_.size() >= kMaxTokenIds) {
        throw InputError(fmt::format("there are more tokens than the limit of {}", kMaxTokenIds));
    }
    if (id >= size()) {
        tokens_.resize(id + 1);
    }
    tokens_[id] = &ids_.insert_or_assign(std::move(token), id).first->first;
}

std::optional<std::int32_t> Vocabulary::idOf(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::string_view Vocabulary::tokenOf(std::int32_t id) const {
    return id >= 0 && id < size() && tokens_[id] != nullptr ? std::string_view(*tokens_[id]) : std::string_view();
}

}  // namespace headcheck
