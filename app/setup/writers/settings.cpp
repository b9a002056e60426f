#include <fmt/format.h>

#include "app/setup/arguments/tokens.h"
#include "app/setup/arguments/values.h"
#include "app/setup/text/placeholders.h"
#include "app/setup/text/quoting.h"
#include "app/setup/text/regex.h"
#include "app/setup/writers/plan.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

bool holdsPlaceholder(const Json& value) {
    const std::vector<Piece> pieces = piecesOf(dumpJson(value));
    return pieces.size() > 1;
}

/// A placeholder inside a string becomes `" + os.environ["NAME"] + "`.
std::string pythonExpression(const Json& value) {
    static const Regex emptyEnd(R"re((?<!\\)"" \+ (?=os\.environ\[)|(?<=\]) \+ ""(?!"))re");
    std::string text = spellPieces(
        pythonValue(value), [](const std::string& piece) { return piece; },
        [](const std::string& name) { return "\" + os.environ[\"" + name + "\"] + \""; });
    for (auto match = holdsPlaceholder(value) ? emptyEnd.find(text) : std::nullopt; match;
         match = emptyEnd.find(text, match->begin)) {
        text.erase(match->begin, match->end - match->begin);
    }
    return text;
}

void appendWords(std::vector<std::string>& words, const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
}

}  // namespace

std::string writePython(const ExportPlan& plan) {
    std::string keywords = "    model=" + pythonExpression(plan.model) + ",\n";
    std::vector<std::string> serverOnly = plan.unknownWords;
    for (const auto& [name, value] : plan.args.items()) {
        const Flag* flag = plan.flags == nullptr ? nullptr : plan.flags->find(name);
        if (flag == nullptr || flag->serverOnly) {
            appendWords(serverOnly, wordsOfFlag(name, value, flag));
        } else {
            keywords += fmt::format("    {}={},\n", keywordOf(*flag), pythonExpression(value));
        }
    }
    std::string variables;
    for (const auto& [name, value] : plan.environment) {
        variables += value == secretPlaceholder(name)
                         ? ""
                         : fmt::format("os.environ[{}] = {}\n", doubleQuoted(name), pythonExpression(value));
    }
    std::string text = plan.statement + plan.referenceNote("in the environment");
    text += serverOnly.empty() ? "" : "# For the server only: " + shellWords(serverOnly) + "\n";
    text += containsText(variables + keywords, "os.environ") ? "import os\n\n" : "";
    text += variables + (variables.empty() ? "" : "\n") + "from vllm import LLM, SamplingParams\n\n";
    text += "# vLLM's workers import this file again.\nif __name__ == \"__main__\":\n    llm = LLM(\n";
    text += "    " + replaceAll(keywords, ",\n", ",\n    ") + ")\n";
    return text +
           "    print(llm.generate(\"The three longest rivers are\", "
           "SamplingParams(max_tokens=32))[0].outputs[0].text)\n";
}

std::string writeConfigFile(const ExportPlan& plan) {
    // The file has no variables, and vLLM flattens it into words. What would not survive that goes on the command line.
    const bool modelInFile = !holdsPlaceholder(plan.model) && !plan.model.starts_with('-') && !plan.model.empty();
    std::string entries = modelInFile ? "model: " + yamlString(plan.model) + "\n" : "";
    std::vector<std::string> words{"vllm", "serve"};
    // Without the model in front of them, one of the unknown words would be taken for it.
    appendWords(words, (modelInFile && plan.unknownWords.empty()) || plan.model.empty() ? std::vector<std::string>{}
                                                                                        : std::vector{plan.model});
    appendWords(words, {"--config", "config.yaml"});
    appendWords(words, plan.unknownWords);
    for (const auto& [name, value] : plan.args.items()) {
        const Flag* flag = plan.flags == nullptr ? nullptr : plan.flags->find(name);
        const std::vector<std::string> own = wordsOfFlag(name, value, flag);
        if (name == "config") {
            entries += "# vLLM reads one file only: add the entries of " + dumpJson(value) + " here.\n";
        } else if (holdsPlaceholder(value) || (own.size() == 1 && !value.is_boolean())) {
            appendWords(words, own);
        } else if (value == false && own.size() == 1) {
            // Older releases drop `false`.
            entries += plan.flags != nullptr && plan.flags->traits.negatesInYaml ? name + ": false\n"
                                                                                 : "no-" + name + ": true\n";
        } else if (!own.empty()) {
            const bool asText = own.size() == 2 && own != wordsOfFlag(name, value, nullptr);
            entries += name + ": " + yamlValue(asText ? Json(own[1]) : value) + "\n";
        }
    }
    return plan.statement + plan.referenceNote("in the environment") + "# Start with: " + shellAssignments(plan) +
           shellWords(words) + "\n" + entries;
}

}  // namespace headcheck::pasted
