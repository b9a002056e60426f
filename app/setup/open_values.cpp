#include "app/setup/open_values.h"

#include <fmt/format.h>

#include "app/setup/secrets.h"
#include "app/setup/text/placeholders.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

using GivenValues = std::map<std::string, std::string>;

void fillIn(Traced& text, const GivenValues& values) {
    for (const auto& [name, value] : values) {
        const bool stored = text.text == secretPlaceholder(name) && !isSecretName(name);
        const std::string placeholder = stored ? text.text : "<unset:" + name + ">";
        for (std::size_t at = text.text.find(placeholder); at != std::string::npos;
             at = text.text.find(placeholder, at + value.size())) {
            Traced filled = text.substr(0, at);
            filled.append(value, text.marks[at]);
            filled.append(text.substr(at + placeholder.size()));
            text = std::move(filled);
        }
    }
}

void fillIn(Node& node, const GivenValues& values) {
    const bool open = isPlaceholder(node.text());
    fillIn(node.scalar, values);
    node.kind = open && parseNumber(node.text()) ? Node::Kind::Number : node.kind;
    for (Node& item : node.items) {
        fillIn(item, values);
    }
}

}  // namespace

void fillInGivenValues(Launch& launch, const GivenValues& values) {
    if (values.empty()) {
        return;
    }
    std::vector<Word> words;
    for (Word& word : launch.words) {
        const bool open = isPlaceholder(word.text()) || word.text().starts_with("<secret:");
        fillIn(word.value, values);
        if (open && (word.text().empty() || word.text().starts_with('-'))) {
            Budget budget;
            const Scope none;
            std::ranges::move(ShellReader(word.value, Dialect::Words, none, budget).words(), std::back_inserter(words));
        } else {
            words.push_back(std::move(word));
        }
    }
    launch.words = std::move(words);
    fillIn(launch.settings, values);
    fillIn(launch.image, values);
    launch.container.image = launch.image.text;
    for (auto& [name, variable] : launch.environment) {
        fillIn(variable.value, values);
    }
    for (const auto& [name, value] : values) {
        const bool read = name.starts_with("VLLM_") || name.starts_with("CUDA_") || name.starts_with("HF_");
        if (read && launch.image.text.empty()) {
            launch.environment.try_emplace(name, Variable{Traced{value, std::vector<Mark>(value.size())}, {}, true});
        }
    }
}

Problem openValue(const std::string& name, const std::string& flag) {
    const bool variable = namesVariable(name);
    const std::string cause = variable
                                  ? fmt::format("{}{} has no value in the text", parseInteger(name) ? "$" : "", name)
                              : name == "(...)" ? "This expression is not evaluated"
                                                : fmt::format("{} is not evaluated", name);
    const std::string effect = flag.empty()              ? "Any flags in it are"
                               : flag == "model"         ? "That part of the model's name is"
                               : flag == name            ? "It is"
                               : upperCase(flag) == flag ? flag + " is"
                                                         : fmt::format("--{} is", flag);
    return {.id = "unset-variable",
            .explanation = fmt::format("{}. {} left out of the verdict.", cause, effect),
            .flag = flag,
            .guess = Guess{variable ? Guess::Kind::Variable : Guess::Kind::Statement, name}};
}

}  // namespace headcheck::pasted
