#include "app/setup/readers/script_variables.h"

#include <algorithm>
#include <span>
#include <utility>

#include "app/setup/text/placeholders.h"
#include "engine/support/text.h"

namespace headcheck::pasted {

std::optional<Variable> ScriptVariables::find(const std::string& name) const {
    if (name == kArguments) {
        return Variable{.items = scope.arguments};
    }
    const auto found = scope.variables.find(name);
    return found == scope.variables.end() ? std::nullopt : std::optional(found->second);
}

void ScriptVariables::touch(const std::string& name) {
    const Earlier& earlier = record_.emplace_back(Earlier{name, find(name), guesses_[name]});
    const std::optional<Variable>& old = earlier.variable;
    scan_.budget.spend(Budget::kItem + earlier.guesses.size() + (old ? old->value.text.size() : 0) +
                           (old && old->items ? old->items->size() * Budget::kItem : 0),
                       old ? old->definition.begin : 0);
}

void ScriptVariables::put(const std::string& name, std::optional<Variable> variable) {
    if (name == kArguments) {
        scope.arguments = std::move(*variable->items);
    } else if (variable) {
        scope.variables[name] = std::move(*variable);
    } else {
        scope.variables.erase(name);
    }
}

void ScriptVariables::setArguments(std::vector<Word> arguments, const GuessSet& guesses) {
    set(kArguments, Variable{.items = std::move(arguments)}, guesses);
}

void ScriptVariables::set(const std::string& name, std::optional<Variable> variable, GuessSet guesses) {
    touch(name);
    guesses_[name] = std::move(guesses);
    if (!variable || name == kArguments) {
        put(name, std::move(variable));
        return;
    }
    const std::string open = firstUnset(variable->value.text);
    const bool unevaluated = !open.empty() && !namesVariable(open);
    if (const auto given = unevaluated || open == name ? scan_.givenValue(name) : std::nullopt) {
        variable->value = *given;
    } else if (obscured_.contains(name) || (unevaluated && isPlaceholder(variable->value.text))) {
        // Under its own name, the operator can give it a value.
        const Mark mark = TracedView(variable->value).mark(0);
        variable->value = {};
        variable->value.append(unsetPlaceholder(name), mark);
        variable->items.reset();
    }
    scope.variables[name] = std::move(*variable);
}

void ScriptVariables::obscure(const std::string& name, Mark mark, GuessSet guesses) {
    Variable unknown{.definition = {mark.begin, mark.end}, .exported = find(name).value_or(Variable()).exported};
    unknown.value.append(unsetPlaceholder(name), mark);
    if (name == kArguments) {
        unknown.items.emplace(1, Word{.span = unknown.definition})[0].value.append(unevaluatedPlaceholder("$@"), mark);
    }
    set(name, std::move(unknown), std::move(guesses));
}

void ScriptVariables::addGuesses(const std::string& name, const GuessSet& guesses) {
    scan_.budget.spend(guesses.size(), 0);
    guesses_[name].insert(guesses.begin(), guesses.end());
}

GuessSet ScriptVariables::guessesOf(const std::set<std::string>& names) const {
    GuessSet all;
    for (const std::string& name : names) {
        if (const auto found = guesses_.find(name); found != guesses_.end()) {
            all.insert(found->second.begin(), found->second.end());
        }
    }
    return all;
}

GuessSet ScriptVariables::guessesOfEnvironment(const std::vector<Word>& words) const {
    GuessSet all;
    for (const auto& entry : guesses_) {
        const std::string& name = entry.first;
        scan_.budget.spend(entry.second.empty() ? 1 : words.size(), words[0].span.begin);
        const auto mentions = [&](const Word& word) { return containsText(word.text(), name); };
        if (!entry.second.empty() &&
            (name.starts_with("VLLM_") || name.ends_with("_VISIBLE_DEVICES") || std::ranges::any_of(words, mentions))) {
            all.insert(entry.second.begin(), entry.second.end());
        }
    }
    return all;
}

void ScriptVariables::undoSince(std::size_t changes) {
    for (; record_.size() > changes; record_.pop_back()) {
        Earlier& earlier = record_.back();
        guesses_[earlier.name] = std::move(earlier.guesses);
        put(earlier.name, std::move(earlier.variable));
    }
}

void ScriptVariables::obscureSince(std::size_t changes, Mark mark) {
    std::map<std::string, Variable> before;
    for (std::size_t index = changes; index < record_.size(); ++index) {
        scan_.budget.spend(1, mark.begin);
        if (!before.contains(record_[index].name)) {
            before.emplace(record_[index].name, record_[index].variable.value_or(Variable()));
        }
    }
    for (auto& [name, start] : before) {
        const Variable now = find(name).value_or(Variable());
        const bool extendsList = start.items && now.items && now.items->size() >= start.items->size() &&
                                 std::ranges::equal(*start.items, std::span(*now.items).first(start.items->size()), {},
                                                    &Word::text, &Word::text);
        if (name == kArguments && extendsList && now.items->size() == start.items->size()) {
            continue;  // Only a function had others.
        }
        if (extendsList && name != kArguments) {
            start.items->emplace_back(Word{.span = {mark.begin, mark.end}}).value.append(unsetPlaceholder(name), mark);
            set(name, std::move(start), guesses_[name]);
        } else if (!start.value.text.empty() && now.value.text.starts_with(start.value.text + " ")) {
            start.value.append(" " + unevaluatedPlaceholder("$" + name), mark);
            set(name, std::move(start), guesses_[name]);
        } else {
            obscure(name, mark, guesses_[name]);
        }
    }
}

}  // namespace headcheck::pasted
