#include "engine/support/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>

#include "engine/support/error.h"

namespace headcheck {
namespace {

std::string pcreMessage(int error) {
    std::array<PCRE2_UCHAR, 200> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

// PCRE2's \s takes U+180E, unlike that of Python and of the tokenizers library.
std::string withUnicodeSpaces(std::string_view expression) {
    std::string result;
    for (std::size_t at = 0; at < expression.size();) {
        const std::string_view next = expression.substr(at, expression[at] == '\\' ? 2 : 1);
        result += next == R"(\s)" ? R"(\p{White_Space})" : next == R"(\S)" ? R"(\P{White_Space})" : next;
        at += next.size();
    }
    return result;
}

}  // namespace

Pattern::Pattern(const std::string& expression, unsigned options) {
    int error = 0;
    PCRE2_SIZE place = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(), options | PCRE2_UTF,
                              &error, &place, nullptr),
                pcre2_code_free);
    if (!code_) {
        throw InputError(fmt::format("the pattern \"{}\" is broken: {}", expression, pcreMessage(error)));
    }
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

Pattern Pattern::regex(std::string_view expression) {
    return {withUnicodeSpaces(expression), PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C};
}

Pattern Pattern::literal(std::string_view text) {
    return {std::string(text), PCRE2_LITERAL};
}

std::vector<Pattern::Stretch> Pattern::cut(std::string_view text) const {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                               pcre2_match_data_free);
    std::vector<Stretch> stretches;
    std::size_t at = 0;
    while (at < text.size()) {
        const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                       PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
        if (result == PCRE2_ERROR_NOMATCH) {
            stretches.push_back({text.substr(at), false});
            break;
        }
        if (result < 0) {
            throw InputError(fmt::format("a pattern failed on this text: {}", pcreMessage(result)));
        }
        const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
        if (bounds[0] > at) {
            stretches.push_back({text.substr(at, bounds[0] - at), false});
        }
        stretches.push_back({text.substr(bounds[0], bounds[1] - bounds[0]), true});
        at = bounds[1];
    }
    return stretches;
}

std::string Pattern::replace(std::string_view text, std::string_view replacement) const {
    std::string result;
    for (const Stretch& stretch : cut(text)) {
        result += stretch.matched ? replacement : stretch.text;
    }
    return result;
}

}  // namespace headcheck
