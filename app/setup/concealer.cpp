#include "app/setup/concealer.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "app/setup/arguments/slips.h"
#include "app/setup/secrets.h"
#include "app/setup/text/placeholders.h"
#include "app/setup/text/regex.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

constexpr std::size_t kMaxRemembered = 256;
/// A shorter value, such as "EMPTY" or "1234", is concealed only in its own place.
constexpr std::size_t kDistinctiveLength = 8;

struct FoundSecret {
    std::size_t begin;
    std::size_t end;
    std::string name;
};

bool isSecretValue(std::string_view name, std::string_view value) {
    static const Regex reference(
        R"(\A(?:\$[\w{($]|<(?:secret|unset):|os\.|%\w+%\z|\{\{|[|>][-+]?\z|(?i:true|false|none|null)\z|\*+\z))");
    return !value.empty() && !reference.occursIn(value) &&
           !(lowerCase(name).ends_with("token") && value.size() < 7 && parseInteger(value));
}

/// The values after a name that ends at `at`: `=v`, `: v`, `", "v"`, a flag's next words, or Kubernetes' `value:`.
void findValues(std::string_view text, std::size_t at, const std::string& name, bool spaced,
                std::vector<FoundSecret>& found) {
    static const Regex assigned(
        R"(\A(?:\\?["']\]?)?(?:,?\s++value: *+|[ \t]*+(?::-|:?=|:)[ \t]*+(?:\n *+- ++)?|(?<=["']), *+(?=["'])))");
    static const Regex following(R"(\A["']?(?:,|[ \t]|[\\`^]?\n(?:[ \t]*+- )?)++)");
    static const Regex value(
        R"re(\A\[?\s?(?:\\?"((?:[^"\\\n]|\\[^"])*+)\\?"|'([^'\n]*+)'|(?!-)([^\s"',;()\[\]{}\\`&]++)(?![(\[{])))re");
    static const Regex another(R"(\A(?:, *+(?=["'])|\n *+- ++(?!-|\w+:)))");
    auto gap = assigned.find(text.substr(at, 200));
    if (!gap && spaced) {
        gap = following.find(text.substr(at, 200));
    }
    const bool listed = gap && (text.substr(at + gap->end).starts_with('[') || containsText((*gap)[0], "\n"));
    for (; gap; gap = listed ? another.find(text.substr(at, 200)) : std::nullopt) {
        const auto match = value.find(text.substr(at + gap->end, 8192));
        if (!match) {
            return;
        }
        const std::string_view secret = !(*match)[1].empty()   ? (*match)[1]
                                        : !(*match)[2].empty() ? (*match)[2]
                                                               : (*match)[3];
        if (isSecretValue(name, secret) && !secret.starts_with("--")) {
            const std::size_t begin = secret.data() - text.data();
            found.push_back({begin, begin + secret.size(), name});
        }
        at += gap->end + match->end;
    }
}

std::vector<FoundSecret> findSecrets(std::string_view text) {
    static const Regex nameEnd(
        R"((?i)(?:token|secret|passw(?:or)?d|pass|pwd|keys?|key_id|credentials?|pat|auth)(?![\w-]))");
    static const Regex shaped(
        R"(\b(?:(hf_[A-Za-z0-9]{20,})|((?:sk|nvapi|glpat|xox[bp])-[\w-]{12,}|(?:gh[pousr]|github_pat)_\w{20,}|AKIA[A-Z0-9]{16})))"
        R"(|(?i:bearer|authorization: basic) ([\w.~+/=-]{6,})|://[^\s/:@<]*+:(?!<secret:|<unset:|\$)([^\s/]{1,300})(?=@)|)"
        R"(://([\w-]{16,}+)(?=@)|[?&](?i:sig|signature|x-amz-signature|key|code)=([^\s&"'<$]+))");
    constexpr std::array<std::string_view, 7> kNames{"",          "HF_TOKEN", "API_KEY", "API_KEY", "URL_PASSWORD",
                                                     "URL_TOKEN", "URL_TOKEN"};
    constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    std::vector<FoundSecret> found;
    for (auto match = nameEnd.find(text); match; match = nameEnd.find(text, match->end)) {
        const std::string_view before =
            text.substr(0, match->end).substr(match->end - std::min<std::size_t>(match->end, 100));
        const std::size_t start = before.find_last_not_of(kNameCharacters) + 1;
        const std::string name(before.substr(start));
        const std::string_view lead = before.substr(0, start);
        if (!lead.ends_with('<') && !lead.ends_with("<secret:") && isSecretName(name)) {
            findValues(text, match->end, name, name.starts_with('-') || lead.ends_with("ENV "), found);
        }
    }
    for (auto match = shaped.find(text); match; match = shaped.find(text, match->end)) {
        for (std::size_t group = 1; group < kNames.size(); ++group) {
            if (!(*match)[group].empty()) {
                found.push_back({match->end - (*match)[group].size(), match->end, std::string(kNames[group])});
            }
        }
    }
    std::ranges::stable_sort(found, {}, &FoundSecret::begin);
    std::vector<FoundSecret> apart;
    for (FoundSecret& secret : found) {
        if (apart.empty() || secret.begin >= apart.back().end) {
            apart.push_back(std::move(secret));
        } else {
            apart.back().end = std::max(apart.back().end, secret.end);
        }
    }
    return apart;
}

/// Also a shortened --api-key or --hf-token, which vLLM takes, and a misspelt one, which it prints with its value.
std::string secretFlagName(std::string_view word) {
    const std::string name = replaceAll(word.substr(0, word.find_first_of("= ")), "_", "-");
    for (const std::string_view flag : {"--api-key", "--hf-token"}) {
        if (name.size() >= 5 && flag.starts_with(name)) {
            return std::string(flag);
        }
    }
    if (name.find('-') <= 1 && isSecretName(name)) {
        return name;
    }
    static const FlagTable secretFlags(std::vector<Flag>{{.name = "api-key"}, {.name = "hf-token"}});
    return name.starts_with("--") ? nearestFlag(name, secretFlags) : "";
}

}  // namespace

std::string Concealer::placeholderFor(std::string_view name, std::string_view value) {
    const std::string variable = variableName(name.substr(name.rfind('.') + 1));
    const std::string base = variable == "API_KEY" && name != variable ? "VLLM_API_KEY" : variable;
    std::string placeholder = secretPlaceholder(base);
    for (int number = 2;
         values_.size() < kMaxRemembered && values_.try_emplace(placeholder, value).first->second != value; ++number) {
        placeholder = secretPlaceholder(base + "_" + std::to_string(number));
    }
    return placeholder;
}

std::string Concealer::text(std::string_view text) {
    std::string out;
    std::size_t done = 0;
    for (const FoundSecret& secret : findSecrets(text)) {
        out.append(text.substr(done, secret.begin - done))
            .append(placeholderFor(secret.name, text.substr(secret.begin, secret.end - secret.begin)));
        done = secret.end;
    }
    out.append(text.substr(done));
    for (const auto& [placeholder, value] : values_) {
        // A plain word, such as one after "token:" in a sentence, would blank out its every use.
        const bool distinctive = value.size() >= kDistinctiveLength &&
                                 value.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos;
        if (distinctive && !containsText(placeholder, value) && containsText(out, value)) {
            out = replaceAll(out, value, placeholder);
        }
    }
    return out;
}

void Concealer::whole(Traced& value, std::string_view name, std::size_t from) {
    const Traced secret = value.substr(from);
    const std::vector<Piece> pieces = piecesOf(secret.text);
    const bool reference = pieces.size() == 1 && pieces[0].kind != Piece::Kind::Text;
    if (secret.text.empty() || lowerCase(secret.text) == "true" || lowerCase(secret.text) == "false") {
        return;
    }
    const std::string placeholder = reference ? secretPlaceholder(pieces[0].text) : placeholderFor(name, secret.text);
    if (!reference && secret.span().size() < 4 * secret.text.size()) {
        edits_.push_back({secret.span(), placeholder});
    }
    value = value.substr(0, from);
    value.append(placeholder, TracedView(secret).mark(0, secret.text.size()));
}

void Concealer::parts(Traced& value) {
    const std::vector<FoundSecret> found = findSecrets(value.text);
    for (const FoundSecret& secret : std::views::reverse(found)) {
        const Traced rest = value.substr(secret.end);
        value = value.substr(0, secret.end);
        whole(value, secret.name, secret.begin);
        value.append(rest);
    }
}

void Concealer::words(std::vector<Word>& words) {
    std::string flag;
    for (Word& word : words) {
        const std::string& text = word.text();
        const bool isFlag =
            text.starts_with("--") || text.starts_with(" -") || (text.starts_with('-') && text.size() < 6);
        if (isFlag) {
            flag = secretFlagName(trimmed(text));
        }
        const std::size_t separator = isFlag ? text.find_first_of("= ", 2) : std::string::npos;
        if (!flag.empty() && (!isFlag || separator != std::string::npos)) {
            whole(word.value, flag, separator + 1);
        } else {
            parts(word.value);
        }
    }
}

void Concealer::node(Node& node, const std::string& name) {
    const bool secret = isSecretName(name);
    if (secret && (node.kind == Node::Kind::Text || node.kind == Node::Kind::Number)) {
        whole(node.scalar, "-" + name);
        node.kind = Node::Kind::Text;
    } else if (node.kind == Node::Kind::Text) {
        parts(node.scalar);
    }
    for (std::size_t index = 0; index < node.items.size(); ++index) {
        this->node(node.items[index], node.kind == Node::Kind::Map ? node.keys[index].text() : name);
    }
}

void Concealer::launch(Launch& launch) {
    for (auto& [name, variable] : launch.environment) {
        if (isSecretName(name) || !findSecrets(variable.value.text).empty()) {
            whole(variable.value, name);
        }
    }
    node(launch.settings, "");
    words(launch.words);
    for (Slip& slip : launch.slips) {
        words(slip.lostWords);
    }
}

std::string Concealer::restore(std::string text) const {
    for (const auto& [placeholder, value] : values_) {
        text = replaceAll(text, placeholder, value);
    }
    return text;
}

}  // namespace headcheck::pasted
