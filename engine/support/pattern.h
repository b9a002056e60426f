#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace headcheck {

/// A regular expression (PCRE2, with Unicode classes) or a literal, matched against valid UTF-8.
class Pattern {
public:
    /// Throws InputError for a broken regular expression.
    static Pattern regex(std::string_view expression);
    static Pattern literal(std::string_view text);

    struct Stretch {
        std::string_view text;
        bool matched;
    };
    /// The whole text as matches and the gaps between them, none of them empty.
    std::vector<Stretch> cut(std::string_view text) const;
    std::string replace(std::string_view text, std::string_view replacement) const;

private:
    Pattern(const std::string& expression, unsigned options);

    std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace headcheck
