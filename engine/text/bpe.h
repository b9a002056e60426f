#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/support/json.h"
#include "engine/text/vocabulary.h"

namespace headcheck {

/// The merges of tokenizer.json in their order, kept compactly until the vocabulary is known.
class MergeList {
public:
    /// "a b" or ["a", "b"]
    void add(const Json& merge);

private:
    friend class Bpe;
    std::string text_;
    std::vector<std::uint32_t> ends_;  ///< Two for each merge.
};

/// Byte-pair encoding: a word starts as its characters, and the earliest merge that applies is made until none does.
class Bpe {
public:
    /// `settings` is the "model" of tokenizer.json.
    Bpe(const Json& settings, Vocabulary vocabulary, const MergeList& merges);

    void encode(std::string_view word, std::vector<std::int32_t>& ids) const;
    const Vocabulary& vocabulary() const { return vocabulary_; }

private:
    struct Merge {
        std::int32_t rank;
        std::int32_t result;
    };

    std::vector<std::int32_t> characters(std::string_view word) const;
    const Merge* mergeOf(std::int32_t left, std::int32_t right) const;

    Vocabulary vocabulary_;
    std::unordered_map<std::uint64_t, Merge> merges_;
    std::vector<std::optional<std::int32_t>> byteTokens_;
    std::optional<std::int32_t> unknown_;
    bool fusesUnknown_;
    bool takesWholeWords_;
};

}  // namespace headcheck
