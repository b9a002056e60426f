#include "app/setup/readers/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "app/setup/edits/layout.h"
#include "app/setup/readers/command.h"
#include "app/setup/readers/continuation.h"
#include "app/setup/text/placeholders.h"
#include "app/setup/text/regex.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

/// The outcome of `[ a = b ]`, `[ -n a ]` and the like, where it is known. A variable with no value is empty.
std::optional<bool> outcomeOfTest(const std::vector<Word>& words) {
    if (words.size() < 2 || (words[0].text() != "[" && words[0].text() != "[[" && words[0].text() != "test")) {
        return std::nullopt;
    }
    std::vector<std::string> terms;
    for (auto word = words.begin() + 1; word != words.end() && !word->text().starts_with(']'); ++word) {
        if (containsText(word->text(), "<unset:$(")) {
            return std::nullopt;
        }
        terms.push_back(word->text().starts_with("<unset:") ? "" : word->text());
    }
    if (!terms.empty() && terms.size() <= 2 && (terms[0] == "-n" || terms[0] == "-z")) {
        return (terms.size() == 1 || terms[1].empty()) == (terms[0] == "-z");
    }
    if (terms.size() != 3) {
        return std::nullopt;
    }
    const std::string& relation = terms[1];
    if (relation == "=" || relation == "==" || relation == "-eq" || relation == "!=" || relation == "-ne") {
        return (terms[0] == terms[2]) == (relation != "!=" && relation != "-ne");
    }
    const auto left = parseInteger(terms[0]);
    const auto right = parseInteger(terms[2]);
    if (!left || !right || relation.size() != 3) {
        return std::nullopt;
    }
    return *left == *right ? relation[2] == 'e' : (*left > *right) == (relation[1] == 'g');
}

decltype(Launch::addVariable) variableAdder(const TracedView& text, const ShellCommand& command, const Launch& launch,
                                            Dialect dialect) {
    // sudo drops the variables in front of it, and takes them after it.
    const bool elevated = command.words[0].text() == "sudo";
    const Mark start = text.mark(command.begin);
    const std::size_t offset = elevated ? launch.offset : start.begin;
    return [=](const Page& page, const std::string& name, const std::string& value) {
        if (dialect == Dialect::PowerShell) {
            return lineInsertion(page, offset, fmt::format("$env:{} = '{}'", name, replaceAll(value, "'", "''")));
        }
        if (dialect == Dialect::Batch) {
            return lineInsertion(page, offset, fmt::format("set \"{}={}\"", name, value));
        }
        return TextEdits{{{offset, offset}, start.layers.escape(name + "=" + quoteWord(value, Syntax::Shell) + " ")}};
    };
}

}  // namespace

Script::Script(Scan& scan, Scope scope, int depth) : scan_(scan), scope_(std::move(scope)), depth_(depth) {}

bool Script::follow(ShellCommand& command) {
    const std::string keyword = command.words.empty() ? "" : command.words[0].text();
    const bool skipped = std::exchange(skipsNext_, false);
    if (keyword == "if" || (!branches_.empty() && (keyword == "elif" || keyword == "else"))) {
        if (keyword == "if") {
            Budget::checkNesting(static_cast<int>(branches_.size()), command.words[0].span.begin);
            branches_.emplace_back();
        }
        command.words.erase(command.words.begin());
        // Where the outcome is unknown, the first branch is taken.
        Branch& branch = branches_.back();
        branch.active = !branch.settled && outcomeOfTest(command.words).value_or(true);
        branch.settled = branch.settled || branch.active;
    } else if (keyword == "fi" && !branches_.empty()) {
        branches_.pop_back();
    } else if (const auto outcome = outcomeOfTest(command.words)) {
        skipsNext_ = command.terminator == (*outcome ? "||" : "&&");
    }
    return !skipped && std::ranges::all_of(branches_, &Branch::active);
}

void Script::assign(const ShellCommand& command) {
    const std::string keyword = command.words.empty() ? "" : command.words[0].text();
    const bool exports = keyword == "export" || keyword == "set" || keyword == "%env" ||
                         (keyword == "declare" && command.words.size() > 1 && command.words[1].text() == "-x");
    for (const auto& [name, assigned] : command.assignments) {
        Variable& variable = scope_.variables[name];
        const bool exported = variable.exported || assigned.exported || exports || exportsAll_;
        variable = assigned;
        variable.exported = exported;
        if (command.assignments.size() == 1 && command.words.size() == 1) {
            variable.definition.begin = command.words[0].span.begin;
        }
    }
    for (std::size_t index = 1; index < command.words.size(); ++index) {
        const Word& word = command.words[index];
        if (keyword == "set" && word.text() == "-a") {
            exportsAll_ = true;
        } else if (keyword == "unset") {
            scope_.variables.erase(word.text());
        } else if (exports && containsText(word.text(), "=")) {
            addVariableWord(scope_.variables, word.value, {command.words[0].span.begin, word.span.end}, {});
        } else if (const auto found = scope_.variables.find(word.text()); exports && found != scope_.variables.end()) {
            found->second.exported = true;
        }
    }
}

Variables Script::environmentOf(const ShellCommand& command) const {
    Variables environment;
    scan_.budget.spend(scope_.variables.size(), command.words[0].span.begin);
    std::ranges::copy_if(scope_.variables, std::inserter(environment, environment.end()),
                         [](const auto& entry) { return entry.second.exported; });
    for (const auto& [name, variable] : command.assignments) {
        (environment[name] = variable).exported = true;
    }
    return environment;
}

void Script::noteUnexported(Launch& launch) const {
    static const Regex read(R"(\A(?:CUDA_VISIBLE_DEVICES|VLLM_(?:USE|ATTENTION|BATCH|ALLOW|DISABLE|ENABLE)_\w+)\z)");
    for (const auto& [name, variable] : scope_.variables) {
        const bool passedOn = !variable.value.marks.empty() && !launch.container.image.empty();
        if (!launch.environment.contains(name) && !passedOn && read.occursIn(name)) {
            launch.slips.push_back(
                {.problem = {.id = "variable-not-exported",
                             .severity = Severity::Warning,
                             .explanation = fmt::format("{} is set but not exported, so vLLM does not see it.", name),
                             .mend = Change::setVariable(name, variable.value.text)},
                 .offset = variable.definition.begin});
        }
    }
}

std::vector<Launch> Script::launch(const TracedView& text, ShellReader& reader, ShellCommand& command,
                                   Dialect dialect) {
    const Variables environment = environmentOf(command);
    const auto launchesOf = [&](const std::vector<Word>& words) {
        return launchesOfCommand(words, environment, scan_, depth_);
    };
    std::vector<Launch> launches = launchesOf(command.words);
    const bool isDockerRun = findDockerRun(command.words).has_value();
    if (launches.empty() && !isDockerRun) {
        return launches;
    }
    const bool incomplete = launches.empty() || launches[0].words.empty();
    const Strays strays = readStrays(scan_.page, text, reader, command, dialect, incomplete);
    // Where not even the model arrives, the verdict on what was meant is of more use than none.
    if (incomplete && !strays.words.empty()) {
        std::vector<Word> words = command.words;
        words.insert(words.end(), strays.words.begin(), strays.words.end());
        launches = launchesOf(words);
    }
    for (Launch& launch : launches) {
        if (!strays.edits.empty()) {
            launch.slips.push_back(slipOfStrays(strays, incomplete));
        }
        if (command.unclosedQuote) {
            launch.slips.push_back(slipOfQuote(text, command));
        }
        if (dialect == Dialect::PowerShell) {
            launch.form = Form::PowerShell;
        }
        if (!launch.addVariable) {
            launch.addVariable = variableAdder(text, command, launch, dialect);
            noteUnexported(launch);
        }
    }
    return launches;
}

std::vector<Launch> Script::readLine(const TracedView& text, std::size_t& position, Dialect dialect) {
    static const Regex declaration(R"(\A(?:export|declare|local|readonly|typeset|set|unset|%env)\z)");
    ShellReader reader(text, dialect, scope_, scan_.budget);
    reader.moveTo(position);
    std::vector<Launch> launches;
    ShellCommand command;
    do {
        command = reader.next();
        if (!follow(command)) {
            continue;
        }
        if (command.words.empty() || declaration.occursIn(command.words[0].text())) {
            assign(command);
        } else {
            std::ranges::move(launch(text, reader, command, dialect), std::back_inserter(launches));
        }
    } while (!command.terminator.empty() && command.terminator != "\n");
    position = reader.position();
    return launches;
}

std::vector<Launch> launchesOfScript(const TracedView& script, Scope scope, Scan& scan, int depth) {
    Script follower(scan, std::move(scope), depth);
    std::vector<Launch> launches;
    for (std::size_t position = 0; position < script.text().size();) {
        std::ranges::move(follower.readLine(script, position, Dialect::Posix), std::back_inserter(launches));
    }
    return launches;
}

}  // namespace headcheck::pasted
