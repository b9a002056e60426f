#include "app/setup/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace headcheck::pasted {

Regex::Regex(std::string_view expression) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                                     PCRE2_MULTILINE, &error, &offset, nullptr);
    if (code == nullptr) {
        throw std::logic_error("bad pattern at " + std::to_string(offset) + ": " + std::string(expression));
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    code_.reset(code, pcre2_code_free);
}

std::optional<Regex::Match> Regex::find(std::string_view text, std::size_t from) const {
    Match match;
    thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
        pcre2_match_data_create(match.groups.size(), nullptr), pcre2_match_data_free);
    text = text.data() == nullptr ? "" : text;
    if (from > text.size()) {
        return std::nullopt;
    }
    const int count = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                  reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from, 0, data.get(), nullptr);
    if (count <= 0) {
        return std::nullopt;
    }
    const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(data.get());
    for (int group = 0; group < count; ++group) {
        if (const PCRE2_SIZE begin = offsets[2 * group]; begin != PCRE2_UNSET) {
            match.groups[group] = text.substr(begin, offsets[2 * group + 1] - begin);
        }
    }
    match.begin = offsets[0];
    match.end = offsets[1];
    return match;
}

std::optional<Regex::Match> Regex::last(std::string_view text) const {
    std::optional<Match> found;
    for (auto match = find(text); match; match = find(text, std::max(match->end, match->begin + 1))) {
        found = match;
    }
    return found;
}

std::vector<Regex::Match> Regex::all(std::string_view text, std::size_t limit) const {
    std::vector<Match> found;
    for (auto match = find(text); match && found.size() < limit;
         match = find(text, std::max(match->end, match->begin + 1))) {
        found.push_back(*match);
    }
    return found;
}

}  // namespace headcheck::pasted
