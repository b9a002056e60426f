#include "app/setup/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <string>

namespace headcheck::pasted {

namespace {

using OwnedCode = std::unique_ptr<pcre2_code, void (*)(pcre2_code*)>;

/// Machine code takes longer to make than a short paste takes to read, so it is made once a pattern has had much work.
struct CompiledRegex {
    static constexpr std::size_t kCallBytes = 64;
    static constexpr std::size_t kWorthCompiling = 16384;

    OwnedCode interpreted{nullptr, pcre2_code_free};
    OwnedCode native{nullptr, pcre2_code_free};
    std::once_flag compiled;
    std::atomic<std::size_t> work = 0;

    const pcre2_code* codeFor(std::size_t bytes) {
        if (work < kWorthCompiling && (work += bytes + kCallBytes) < kWorthCompiling) {
            return interpreted.get();
        }
        std::call_once(compiled, [this] {
            native.reset(pcre2_code_copy(interpreted.get()));
            pcre2_jit_compile(native.get(), PCRE2_JIT_COMPLETE);
        });
        return native.get();
    }
};

}  // namespace

Regex::Regex(std::string_view expression) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    const auto code = std::make_shared<CompiledRegex>();
    code->interpreted.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                                          PCRE2_MULTILINE, &error, &offset, nullptr));
    if (!code->interpreted) {
        throw std::logic_error("bad pattern at " + std::to_string(offset) + ": " + std::string(expression));
    }
    code_ = code;
}

std::optional<Regex::Match> Regex::find(std::string_view text, std::size_t from) const {
    Match match;
    thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
        pcre2_match_data_create(match.groups.size(), nullptr), pcre2_match_data_free);
    text = text.data() == nullptr ? "" : text;
    if (from > text.size()) {
        return std::nullopt;
    }
    const int count = pcre2_match(static_cast<CompiledRegex*>(code_.get())->codeFor(text.size() - from),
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
