#include "engine/text/bpe.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "engine/support/error.h"
#include "engine/text/unicode.h"

namespace headcheck {
namespace {

constexpr std::size_t kMaxMerges = std::size_t{1} << 21;

std::uint64_t pairKey(std::int32_t left, std::int32_t right) {
    return static_cast<std::uint64_t>(left) * kMaxTokenIds + right;
}

std::string textOrEmpty(const Json& settings, const char* key) {
    return settings.contains(key) && !settings.at(key).is_null() ? settings.at(key).get<std::string>() : "";
}

}  // namespace

void MergeList::add(const Json& merge) {
    if (ends_.size() / 2 == kMaxMerges) {
        throw InputError(fmt::format("there are more merges than the limit of {}", kMaxMerges));
    }
    const auto append = [&](std::string_view half) {
        text_ += half;
        ends_.push_back(text_.size());
    };
    if (merge.is_string()) {
        const std::string_view both = merge.get_ref<const std::string&>();
        const std::size_t space = both.find(' ');
        append(both.substr(0, space));
        append(space == std::string_view::npos ? "" : both.substr(space + 1));
    } else {
        append(merge.at(0).get_ref<const std::string&>());
        append(merge.at(1).get_ref<const std::string&>());
    }
}

Bpe::Bpe(const Json& settings, Vocabulary vocabulary, const MergeList& merges)
    : vocabulary_(std::move(vocabulary)),
      byteTokens_(256),
      fusesUnknown_(settings.value("fuse_unk", false)),
      takesWholeWords_(settings.value("ignore_merges", false)) {
    if (const std::string type = settings.value("type", "BPE"); type != "BPE") {
        throw InputError(fmt::format("the model \"{}\" is not implemented, only BPE", type));
    }
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
        if (!textOrEmpty(settings, key).empty()) {
            throw InputError(fmt::format("{} is not implemented", key));
        }
    }
    if (const std::string unknown = textOrEmpty(settings, "unk_token"); !unknown.empty()) {
        unknown_ = vocabulary_.idOf(unknown);
    }
    if (settings.value("byte_fallback", false)) {
        for (int byte = 0; byte < 256; ++byte) {
            byteTokens_[byte] = vocabulary_.idOf(fmt::format("<0x{:02X}>", byte));
        }
    }

    merges_.reserve(merges.ends_.size() / 2);
    for (std::size_t at = 0; at < merges.ends_.size(); at += 2) {
        const auto idBetween = [&](std::size_t begin, std::size_t end) {
            const std::string_view token = std::string_view(merges.text_).substr(begin, end - begin);
            if (const auto id = vocabulary_.idOf(token)) {
                return *id;
            }
            throw InputError(fmt::format("merge {} needs \"{:.80}\", which the vocabulary lacks", at / 2 + 1, token));
        };
        const std::size_t begin = at == 0 ? 0 : merges.ends_[at - 1];
        const std::size_t middle = merges.ends_[at];
        const std::size_t end = merges.ends_[at + 1];
        merges_[pairKey(idBetween(begin, middle), idBetween(middle, end))] = {static_cast<std::int32_t>(at / 2),
                                                                              idBetween(begin, end)};
    }
}

std::vector<std::int32_t> Bpe::characters(std::string_view word) const {
    std::vector<std::int32_t> ids;
    bool afterUnknown = false;
    while (!word.empty()) {
        const std::string_view character = firstCharacter(word);
        word.remove_prefix(character.size());
        const bool wasUnknown = std::exchange(afterUnknown, false);
        if (const auto id = vocabulary_.idOf(character)) {
            ids.push_back(*id);
        } else if (std::ranges::all_of(character, [&](std::uint8_t byte) { return byteTokens_[byte].has_value(); })) {
            for (const std::uint8_t byte : character) {
                ids.push_back(*byteTokens_[byte]);
            }
        } else if (unknown_) {
            if (!(wasUnknown && fusesUnknown_)) {
                ids.push_back(*unknown_);
            }
            afterUnknown = true;
        }
    }
    return ids;
}

const Bpe::Merge* Bpe::mergeOf(std::int32_t left, std::int32_t right) const {
    const auto found = merges_.find(pairKey(left, right));
    return found == merges_.end() ? nullptr : &found->second;
}

// Gemma does not cut text into words, so one word can be the whole prompt: a heap over a linked list is n log n.
void Bpe::encode(std::string_view word, std::vector<std::int32_t>& ids) const {
    if (const auto whole = takesWholeWords_ ? vocabulary_.idOf(word) : std::nullopt) {
        ids.push_back(*whole);
        return;
    }
    constexpr std::int32_t kMerged = -1;
    std::vector<std::int32_t> symbols = characters(word);
    const int count = static_cast<int>(symbols.size());
    std::vector<int> next(count);
    std::vector<int> previous(count);
    for (int at = 0; at < count; ++at) {
        next[at] = at + 1;
        previous[at] = at - 1;
    }
    const auto mergeAt = [&](int at) {
        return at >= 0 && symbols[at] != kMerged && next[at] < count ? mergeOf(symbols[at], symbols[next[at]])
                                                                     : nullptr;
    };
    using RankAndPlace = std::pair<std::int32_t, int>;
    std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> candidates;
    const auto consider = [&](int at) {
        if (const Merge* merge = mergeAt(at)) {
            candidates.emplace(merge->rank, at);
        }
    };
    for (int at = 0; at < count; ++at) {
        consider(at);
    }
    while (!candidates.empty()) {
        const auto [rank, at] = candidates.top();
        candidates.pop();
        const Merge* merge = mergeAt(at);
        if (merge == nullptr || merge->rank != rank) {
            continue;
        }
        symbols[at] = merge->result;
        symbols[next[at]] = kMerged;
        next[at] = next[next[at]];
        if (next[at] < count) {
            previous[next[at]] = at;
        }
        consider(previous[at]);
        consider(at);
    }
    for (int at = 0; at < count; at = next[at]) {
        ids.push_back(symbols[at]);
    }
}

}  // namespace headcheck
