#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"

// The stages of tokenizer.json around its BPE model. Each reader throws InputError for a type that is not implemented.
namespace headcheck {

inline constexpr std::size_t kMaxTokenizerSteps = 16;

class Normalizer {
public:
    explicit Normalizer(const Json& stage);
    std::string operator()(std::string_view text) const;

private:
    std::vector<std::function<std::string(const std::string&)>> steps_;
};

/// Cuts text into words, which merges do not cross.
class PreTokenizer {
public:
    using Words = std::vector<std::string>;
    /// Appends what becomes of one word. `atStart`: nothing of the whole text comes before it.
    using Step = std::function<void(std::string word, bool atStart, Words& out)>;

    explicit PreTokenizer(const Json& stage);
    Words operator()(std::string_view text, bool atStart) const;

private:
    std::vector<Step> steps_;
};

/// The tokens that the post-processor puts around a text.
struct TokenFrame {
    explicit TokenFrame(const Json& stage);

    std::vector<std::int32_t> before;
    std::vector<std::int32_t> after;
};

class TokenDecoder {
public:
    explicit TokenDecoder(const Json& stage);
    std::string operator()(std::string token) const;
    bool dropsLeadingSpace() const { return dropsLeadingSpace_; }

private:
    std::vector<std::function<std::string(const std::string&)>> steps_;
    bool dropsLeadingSpace_ = false;
};

}  // namespace headcheck
