#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/setup/edits/layout.h"
#include "app/setup/readers/command.h"
#include "app/setup/text/regex.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

class PythonSource {
public:
    PythonSource(Scan& scan, Span block) : scan_(scan), block_(block) {
        static const Regex assignment(
            R"(^[ \t]*+(?:>>> |In \[\d++\]: |\.\.\.: )?)"
            R"((?:([A-Za-z_][\w.]*+)(?:: *[\w\[\], |.]{1,60}?)? = |([A-Za-z_]\w*+)=(?!.*,[ \t]*(?:#.*)?$)|)"
            R"(os\.environ(?:\[["'](\w+)["']\] *= *|\.setdefault\(["'](\w+)["'], *)))");
        static const Regex option(
            R"(add_argument\(\s*(?:["']-\w["'], *)?["']--([\w-]+)["'][^()]{0,300}?\bdefault *= *)");
        const std::string_view text = scan.page.text(block);
        for (const Regex::Match& match : assignment.all(text)) {
            const std::string variable = std::string(match[3]) + std::string(match[4]);
            const std::string name =
                variable.empty() ? std::string(match[1]) + std::string(match[2]) : "os.environ." + variable;
            assignments_[name].push_back(block.begin + match.end);
        }
        static const Regex entry(R"(^[ \t]*+(\w++)\[["'](\w++)["']\] *= *+)");
        for (const Regex::Match& match : entry.all(text, 256)) {
            entries_[std::string(match[1])].push_back({scan.page.spanOf(match[2]), block.begin + match.end});
        }
        for (const Regex::Match& match : option.all(text)) {
            assignments_["args." + replaceAll(match[1], "-", "_")].push_back(block.begin + match.end);
        }
    }

    Node expressionAt(std::size_t offset, int depth = 0) {
        const PythonNames names = [&](const std::string& name) { return valueOf(name, offset, depth); };
        return readLiteral(scan_.page.view({offset, block_.end}), scan_.budget, names, depth);
    }

    Variables environmentBefore(std::size_t offset) {
        constexpr std::string_view kPrefix = "os.environ.";
        Variables environment;
        for (const auto& [name, offsets] : assignments_) {
            if (const auto value = name.starts_with(kPrefix) ? valueOf(name, offset, 0) : std::nullopt) {
                const Span line = scan_.page.lineAt(value->span.begin);
                environment[name.substr(kPrefix.size())] = {value->scalar,
                                                            scan_.page.spanOf(trimmed(scan_.page.text(line))), true};
            }
        }
        return environment;
    }

    /// Variables go in front of `import vllm`, which reads some of them.
    decltype(Launch::addVariable) variableAdder(std::size_t call) const {
        static const Regex importsVllm(R"(^(?:from|import) vllm\b)");
        static const Regex importsOs(R"(^import (?:\w+, *)*os\b)");
        const std::string_view text = scan_.page.text({block_.begin, call});
        const auto vllm = importsVllm.find(text);
        const std::size_t offset = vllm ? block_.begin + vllm->begin : call;
        const bool imported = importsOs.occursIn(text.substr(0, offset - block_.begin));
        return [=](const Page& page, const std::string& name, const std::string& value) {
            return lineInsertion(page, offset,
                                 fmt::format("{}os.environ[{}] = {}", imported ? "" : "import os\n", doubleQuoted(name),
                                             doubleQuoted(value)));
        };
    }

private:
    /// By the last assignment before `offset`.
    std::optional<Node> valueOf(const std::string& name, std::size_t offset, int depth) {
        const auto found = assignments_.find(name);
        if (found == assignments_.end()) {
            return std::nullopt;
        }
        const auto after = std::ranges::lower_bound(found->second, scan_.page.lineAt(offset).begin);
        if (after == found->second.begin() && !name.starts_with("args.")) {
            return std::nullopt;
        }
        const std::size_t assigned = after == found->second.begin() ? *after : *(after - 1);
        Node value = expressionAt(assigned, depth + 8);
        for (const auto& [key, item] : entries_[name]) {
            if (value.kind == Node::Kind::Map && assigned < item && item < scan_.page.lineAt(offset).begin) {
                value.keys.push_back(
                    {.kind = Node::Kind::Text, .scalar = scan_.page.view(key).copy(0, key.size()), .span = key});
                value.items.push_back(expressionAt(item, depth + 8));
            }
        }
        return value;
    }

    Scan& scan_;
    Span block_;
    std::map<std::string, std::vector<std::size_t>> assignments_;
    /// The key and the value of each `name["key"] = value`.
    std::map<std::string, std::vector<std::pair<Span, std::size_t>>> entries_;
};

/// Whether a call is commented out, or is a line that a traceback quotes.
bool isInert(const Page& page, std::size_t offset) {
    static const Regex inert(R"(#|\b(?:class|def) +\z|\((?:APIServer|EngineCore|Worker)|(?:ERROR|WARNING|INFO) \d)");
    const Span line = page.lineAt(offset);
    return inert.occursIn(page.text({line.begin, offset})) ||
           containsText(page.text(page.lineAt(line.begin - 1)), "File \"");
}

/// The flags that an exported script lists in a comment, because LLM(...) does not take them.
std::vector<Word> serverOnlyWords(Scan& scan, Span block) {
    static const Regex comment(R"(^# For the server only: (.+))");
    const auto match = comment.find(scan.page.text(block));
    Scope scope;
    return match
               ? ShellReader(scan.page.view(scan.page.spanOf((*match)[1])), Dialect::Posix, scope, scan.budget).words()
               : std::vector<Word>{};
}

std::vector<Launch> launchesOfCall(Node call, Scan& scan, Span block) {
    if (!call.keys.empty() && !call.keys[0] && call.items[0].kind == Node::Kind::Text) {
        call.keys[0] = {.kind = Node::Kind::Text,
                        .scalar = {"model", std::vector<Mark>(5)},
                        .span = {call.items[0].span.begin, call.items[0].span.begin}};
    }
    if (!call["model"]) {
        return {};
    }
    Launch launch{.form = Form::Python,
                  .offset = call.span.begin,
                  .settingsKind = Argument::Kind::Keyword,
                  .words = serverOnlyWords(scan, block)};
    const auto unread = std::ranges::find_if(call.keys, [](const Node& key) { return !key; });
    if (call.cutShort || unread != call.keys.end()) {
        launch.slips.push_back({.problem = {.id = "arguments-unread",
                                            .explanation = "Some arguments of this call cannot be read without running "
                                                           "it, and are left out of the verdict."},
                                .offset = call.span.begin});
    }
    launch.settings = std::move(call);
    return {launch};
}

}  // namespace

void readPython(Scan& scan) {
    static const Regex start(R"(\b(?:vllm\.)?(?:LLM|(?:Async)?EngineArgs)\(|\[\s*+["']vllm["'],\s*+["']serve["']|)"
                             R"(\[\s*+[\w."']++,\s*+["']-m["'],\s*+["']vllm\.)");
    for (const Span block : scan.page.blocks()) {
        std::optional<PythonSource> source;
        for (const Regex::Match& match : start.all(scan.page.text(block), 256)) {
            const std::size_t offset = block.begin + match.begin;
            if (scan.claimedUntil(offset) != 0 || isInert(scan.page, offset)) {
                continue;
            }
            if (!source) {
                source.emplace(scan, block);
            }
            const Node node = source->expressionAt(offset);
            std::vector<Word> words;
            for (const Node& item : node.kind == Node::Kind::List ? node.items : std::vector<Node>{}) {
                words.push_back({item.scalar, item.span, Syntax::FlowItem});
            }
            for (Launch& launch :
                 words.empty() ? launchesOfCall(node, scan, block) : launchesOfCommand(words, {}, scan, 0)) {
                launch.environment = source->environmentBefore(offset);
                launch.addVariable = source->variableAdder(offset);
                scan.add(std::move(launch));
                scan.claim({offset, scan.page.lineAt(node.span.end).end});
            }
        }
    }
}

}  // namespace headcheck::pasted
