#include "app/setup/secrets.h"

#include <algorithm>

#include "app/setup/concealer.h"
#include "app/setup/text/placeholders.h"
#include "app/setup/text/regex.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck {

using namespace pasted;

bool isSecretName(std::string_view name) {
    static const Regex secret(
        R"((?i)(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|secret|private|master|license|auth)[_.-]?keys?|)"
        R"(access_key_id|_pwd|(?:\A|[_.-])(?:pass|credentials?|pat|auth)|(?-i:(?:\A|_)KEY))(?:_\d+)?\z)");
    // A model's tokens, and names that only point to a secret.
    static const Regex harmless(
        R"((?i)(?:batched|bos|eos|pad|unk|mask|sep|cls|per|image|video|audio|speculative|scheduled|next|first|last|start|end|)"
        R"(stop|new|max|spec|prefill|draft|special)[_.-]?token\z|allow.credentials|application.credentials|ServiceAccountToken)");
    return secret.occursIn(name) && !harmless.occursIn(name);
}

std::string redacted(std::string_view text) {
    return Concealer().text(text);
}

Input redactedInput(const Input& input) {
    Input out = input;
    if (out.sources.empty()) {
        return out;
    }
    for (Source& source : out.sources) {
        source.bytes = decodedText(source.bytes);
    }
    Concealer concealer;
    TextEdits edits;
    const Page page(out.sources);
    try {
        const auto scan = scanPage(page);
        for (Launch& launch : scan->launches) {
            concealer.launch(launch);
        }
        edits = concealer.edits();
        for (const Span span : scan->secrets) {
            edits.push_back({span, secretPlaceholder("SECRET")});
        }
    } catch (const InputError&) {
        edits.clear();  // A text that cannot be read still loses the secrets that show by themselves.
    }
    std::ranges::stable_sort(edits, {}, [](const TextEdit& edit) { return edit.span.begin; });
    TextEdits apart;
    for (const TextEdit& edit : edits) {
        if (edit.span && (apart.empty() || edit.span.begin >= apart.back().span.end)) {
            apart.push_back(edit);
        }
    }
    page.edit(out.sources, apart);
    for (Source& source : out.sources) {
        source.bytes = concealer.text(source.bytes);
    }
    return out;
}

}  // namespace headcheck
