#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"

struct pcre2_real_code_8;

namespace headcheck {

/// A pattern of tokenizer.json, matched against valid UTF-8.
class TextPattern {
public:
    /// Throws InputError for a broken regular expression.
    static TextPattern regex(std::string_view expression);
    static TextPattern literal(std::string_view text);
    /// {"String": ...} or {"Regex": ...}
    static TextPattern read(const Json& pattern);

    struct Stretch {
        std::string_view text;
        bool matched;
    };
    /// The whole text as matches and the gaps between them, none of them empty.
    std::vector<Stretch> cut(std::string_view text) const;
    std::string replace(std::string_view text, std::string_view replacement) const;

private:
    TextPattern(const std::string& expression, unsigned options);

    std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace headcheck
