#include "tests/app/setup/generator.h"

#include "engine/support/text.h"

namespace headcheck::test {

std::string Generator::expand(std::string_view text, int depth) {
    constexpr int kDeepest = 6;
    std::string out;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::size_t end = text[at] == '@' ? text.find('@', at + 1) : std::string_view::npos;
        const auto rule =
            end == std::string_view::npos ? grammar_.end() : grammar_.find(text.substr(at + 1, end - at - 1));
        if (rule == grammar_.end()) {
            out += text[at];
            continue;
        }
        const std::string start = out.substr(out.rfind('\n') + 1);
        const std::string& chosen = rule->second[depth < kDeepest ? random_() % rule->second.size() : 0];
        out += replaceAll(expand(chosen, depth + 1), "\n", "\n" + (trimmed(start).empty() ? start : ""));
        at = end;
    }
    return out;
}

}  // namespace headcheck::test
