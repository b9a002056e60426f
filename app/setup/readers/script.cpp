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

/// The start of a function's definition, up to its brace.
std::optional<Regex::Match> functionHeader(std::string_view text) {
    static const Regex header(R"(\A([ \t]*+)(?|function +([\w:.-]++) *+(?:\(\))?|([\w:.-]++) *+\(\))\s*+\{(?=\s))");
    return header.find(text.substr(0, 300));
}

/// A function's body ends with a brace at the end of its one line, or else with one at the indent of its header.
std::size_t lengthOfBody(std::string_view text, std::size_t indent) {
    static const Regex sameLine(R"(\A.*[;&] *\}(?= *(?:#.*)?$))");
    static const Regex ownLine(R"(^([ \t]*+)\}[ \t;]*+(?:#.*)?$)");
    if (const auto match = sameLine.find(text)) {
        return match->end - 1;
    }
    auto match = ownLine.find(text);
    while (match && (*match)[1].size() > indent) {
        match = ownLine.find(text, match->end);
    }
    return match ? match->begin + (*match)[1].size() : text.size();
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
        // supervisord has no shell to take an assignment.
        const std::string setter = page.text({page.lineAt(offset).begin, offset}).starts_with("command") ? "env " : "";
        return TextEdits{
            {{offset, offset}, start.layers.escape(setter + name + "=" + quoteWord(value, Syntax::Shell) + " ")}};
    };
}

}  // namespace

Script::Script(Scan& scan, Scope scope, int depth)
    : scan_(scan), scope_(std::move(scope)), depth_(depth), branches_(scope_, scan.budget) {}

bool Script::expects(std::string_view line) const {
    static const Regex definition(R"(\A(?:function +[\w:.-]++ *+(?:\(\))?|[\w:.-]++ *+\(\)) *+(?:\{|\z))");
    return functions_.contains(line.substr(0, line.find_first_of(" ;&"))) || branches_.armLength(line) > 0 ||
           definition.occursIn(line);
}

void Script::define(const TracedView& text, ShellReader& reader) {
    const std::string_view rest = text.text().substr(reader.position());
    const auto header = functionHeader(rest);
    if (!header) {
        return;
    }
    const std::size_t offset = text.mark(reader.position()).begin;
    // A transcript's view starts after the indent.
    const std::size_t indent = reader.position() > 0 ? (*header)[1].size() : offset - scan_.page.lineAt(offset).begin;
    const std::size_t end = header->end + lengthOfBody(rest.substr(header->end), indent);
    scan_.budget.spend(end + Budget::kItem, offset);
    if (Function& function = functions_[std::string((*header)[2])]; !function.running) {
        function = {text.copy(reader.position() + header->end, reader.position() + end)};
    }
    reader.moveTo(reader.position() + std::min(end + 1, rest.size()));
}

std::vector<Launch> Script::call(Function& function, std::vector<Word> arguments) {
    const std::size_t offset = function.body.span().begin;
    scan_.budget.spend(function.body.text.size(), offset);
    Budget::checkNesting(++calls_, offset);
    function.called = function.running = true;
    std::swap(scope_.arguments, arguments);
    std::vector<Launch> launches = readAll(function.body);
    std::swap(scope_.arguments, arguments);
    function.running = false;
    --calls_;
    return launches;
}

bool Script::startLoop(const std::vector<Word>& words) {
    if (words.size() > 3 && words[0].text() == "for" && words[2].text() == "in") {
        scope_.variables[words[1].text()] = {words[3].value};
    } else if (words.size() > 3 && words[0].text() == "while" && words[1].text() == "getopts") {
        // No option is given, so no arm matches.
        Traced none;
        none.append("-", {});
        scope_.variables[words[3].text()] = {none};
    } else {
        return false;
    }
    return true;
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

std::vector<Launch> Script::run(const TracedView& text, ShellReader& reader, ShellCommand& command, Dialect dialect) {
    static const Regex declaration(R"(\A(?:export|declare|local|readonly|typeset|set|unset|%env)\z)");
    const bool runs = branches_.follow(command);
    if (command.words.empty() || declaration.occursIn(command.words[0].text())) {
        if (runs && !command.assignments.empty() && branches_.noteAssignment() && !guess_) {
            guess_ = command.assignments[0].variable.definition.begin;
        }
        if (runs) {
            assign(command);
        }
        return {};
    }
    if (const auto function = functions_.find(command.words[0].text());
        function != functions_.end() && !function->second.running) {
        return runs ? call(function->second, {command.words.begin() + 1, command.words.end()}) : std::vector<Launch>{};
    }
    if (runs && startLoop(command.words)) {
        return {};
    }
    std::vector<Launch> launches = launch(text, reader, command, dialect);
    for (Launch& each : launches) {
        each.rank = runs ? each.rank : Rank::Mention;
        launched_ = launched_ || runs;
        if (guess_) {
            each.slips.push_back({.problem = Problem{.id = "undecided-case",
                                                     .severity = Severity::Note,
                                                     .explanation = "The text does not tell which arm of this `case` "
                                                                    "is taken, so the first is."},
                                  .offset = *guess_});
        }
    }
    return launches;
}

std::vector<Launch> Script::readLine(const TracedView& text, std::size_t& position, Dialect dialect) {
    ShellReader reader(text, dialect, scope_, scan_.budget);
    reader.moveTo(position);
    std::vector<Launch> launches;
    ShellCommand command;
    do {
        if (const std::size_t length = branches_.armLength(text.text().substr(reader.position()))) {
            branches_.enterArm(text.text().substr(reader.position(), length));
            reader.moveTo(reader.position() + length);
        } else if (dialect == Dialect::Posix) {
            define(text, reader);
        }
        command = reader.next();
        std::ranges::move(run(text, reader, command, dialect), std::back_inserter(launches));
    } while (!command.terminator.empty() && command.terminator != "\n");
    position = reader.position();
    return launches;
}

std::vector<Launch> Script::readAll(const TracedView& text) {
    std::vector<Launch> launches;
    for (std::size_t position = 0; position < text.text().size();) {
        std::ranges::move(readLine(text, position, Dialect::Posix), std::back_inserter(launches));
    }
    return launches;
}

std::vector<Launch> Script::finish() {
    std::vector<Function*> uncalled;
    for (auto& [name, function] : functions_) {
        uncalled.push_back(&function);
    }
    // Callers mostly follow what they call.
    std::ranges::sort(uncalled, std::greater(), [](const Function* function) { return function->body.span().begin; });
    std::vector<Launch> launches;
    for (Function* function : launched_ ? std::vector<Function*>{} : uncalled) {
        if (!function->called) {
            std::ranges::move(call(*function, {}), std::back_inserter(launches));
        }
    }
    return launches;
}

std::vector<Launch> launchesOfScript(const TracedView& script, Scope scope, Scan& scan, int depth) {
    Script follower(scan, std::move(scope), depth);
    std::vector<Launch> launches = follower.readAll(script);
    std::ranges::move(follower.finish(), std::back_inserter(launches));
    return launches;
}

}  // namespace headcheck::pasted
