#include "app/setup/readers/branches.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <utility>

#include "app/setup/text/regex.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

bool matchesGlob(std::string_view pattern, const std::string& text) {
    constexpr std::size_t kLongest = 256;
    return pattern == text || (pattern.size() < kLongest && text.size() < kLongest &&
                               fnmatch(std::string(pattern).c_str(), text.c_str(), 0) == 0);
}

/// `a = b`, `-n a` and the like.
std::optional<bool> outcomeOfTerms(std::span<const std::string> terms) {
    if (!terms.empty() && terms[0] == "!") {
        const bool simple = terms.size() <= 4;
        const auto outcome = simple ? outcomeOfTerms(terms.subspan(1)) : std::nullopt;
        return outcome ? std::optional(!*outcome) : outcome;
    }
    if (!terms.empty() && terms.size() <= 2 && (terms[0] == "-n" || terms[0] == "-z")) {
        return (terms.size() == 1 || terms[1].empty()) == (terms[0] == "-z");
    }
    if (terms.size() != 3) {
        return terms.size() == 1 ? std::optional(!terms[0].empty()) : std::nullopt;
    }
    const std::string& relation = terms[1];
    if (relation == "=" || relation == "==" || relation == "-eq" || relation == "!=" || relation == "-ne") {
        return matchesGlob(terms[2], terms[0]) == (relation != "!=" && relation != "-ne");
    }
    const auto left = parseInteger(terms[0]);
    const auto right = parseInteger(terms[2]);
    if (!left || !right || relation.size() != 3) {
        return std::nullopt;
    }
    return *left == *right ? relation[2] == 'e' : (*left > *right) == (relation[1] == 'g');
}

/// The outcome of a test, of `true` or of `false`, where it is known. A variable with no value is empty.
std::optional<bool> outcomeOfTest(std::span<const Word> words, bool inBrackets) {
    const bool negated = !inBrackets && !words.empty() && words[0].text() == "!";
    words = words.subspan(negated ? 1 : 0);
    const std::string first = words.empty() ? "" : words[0].text();
    if (!inBrackets && (first == "true" || first == "false")) {
        return (first == "true") != negated;
    }
    if (!inBrackets && first != "[" && first != "[[" && first != "test") {
        return std::nullopt;
    }
    std::vector<std::string> terms;
    for (const Word& word : words.subspan(inBrackets ? 0 : 1)) {
        if (containsText(word.text(), "<unset:$(")) {
            return std::nullopt;
        }
        if (!word.text().starts_with(']')) {
            terms.push_back(word.text().starts_with("<unset:") ? "" : word.text());
        }
    }
    const auto outcome = outcomeOfTerms(terms);
    return outcome ? std::optional(*outcome != negated) : outcome;
}

std::size_t weightOfVariables(const Variables& variables) {
    std::size_t weight = 0;
    for (const auto& [name, variable] : variables) {
        weight += Budget::kItem + variable.value.text.size();
        for (const Word& item : variable.items ? std::span(*variable.items) : std::span<const Word>()) {
            weight += Budget::kItem + item.text().size();
        }
    }
    return weight;
}

}  // namespace

std::size_t Branches::armLength(std::string_view text) const {
    static const Regex arm(R"(\A[ \t]*+\(?(?:[^\s()|;&$#]++(?: *+\| *+)?+)++ *\))");
    const auto match = !open_.empty() && open_.back().isCase ? arm.find(text.substr(0, 500)) : std::nullopt;
    return match ? match->end : 0;
}

void Branches::leaveGuessedArm(Branch& branch) {
    if (std::exchange(branch.assigned, false)) {
        if (!branch.after) {
            branch.after = std::move(scope_.variables);
        }
        budget_.spend(weightOfVariables(branch.before), offset_);
        scope_.variables = branch.before;
    }
}

void Branches::enterArm(std::string_view arm) {
    static const Regex pattern(R"([^\s()|"']+)");
    Branch& branch = open_.back();
    const auto patterns = pattern.all(arm);
    if (branch.subject) {
        branch.settled = branch.settled || branch.active;
        branch.active = !branch.settled && std::ranges::any_of(patterns, [&](const Regex::Match& match) {
            return matchesGlob(match[0], *branch.subject);
        });
    } else {
        // An option that was not given leaves the defaults, and the last arm is for mistakes.
        leaveGuessedArm(branch);
        branch.active = !patterns.empty() && !patterns[0][0].starts_with('-') && patterns[0][0] != "*";
    }
}

bool Branches::noteAssignment() {
    bool guessed = false;
    for (Branch& branch : open_) {
        branch.assigned = branch.isCase && !branch.subject;
        guessed = guessed || (branch.assigned && !branch.after);
    }
    return guessed;
}

void Branches::open(Branch branch, const ShellCommand& command) {
    offset_ = command.words[0].span.begin;
    Budget::checkNesting(static_cast<int>(open_.size()), offset_);
    if (branch.isCase && !branch.subject) {
        budget_.spend(weightOfVariables(scope_.variables), offset_);
        branch.before = scope_.variables;
    }
    open_.push_back(std::move(branch));
}

bool Branches::chain(const ShellCommand& command) {
    const std::string joiner = std::exchange(joiner_, command.terminator);
    const bool joined = joiner == "&&" || joiner == "||";
    const bool decisive = joiner == "||";  // The status that ends the chain.
    const bool continuesTest = joined && inBrackets_;
    inBrackets_ = !command.words.empty() && (continuesTest || command.words[0].text() == "[[") &&
                  command.words.back().text() != "]]";
    if (joined && status_ == decisive) {
        return false;
    }
    const auto outcome = outcomeOfTest(command.words, continuesTest);
    status_ = !joined || status_ || outcome == decisive ? outcome : std::nullopt;
    return true;
}

bool Branches::follow(ShellCommand& command) {
    const std::string keyword = command.words.empty() ? "" : command.words[0].text();
    const bool inIf = !open_.empty() && !open_.back().isCase;
    inCondition_ = inCondition_ && inIf && (joiner_ == "&&" || joiner_ == "||");
    if (keyword == "if" || (inIf && (keyword == "elif" || keyword == "else"))) {
        if (keyword == "if") {
            open({}, command);
        } else {
            open_.back().settled = open_.back().settled || open_.back().active;
        }
        command.words.erase(command.words.begin());
        inCondition_ = true;
    } else if (keyword == "case" && command.words.back().text() == "in") {
        const std::string subject = command.words.size() == 3 ? command.words[1].text() : "";
        Branch branch{.isCase = true, .active = false};
        if (!subject.empty() && !containsText(subject, "<unset:")) {
            branch.subject = subject;
        }
        open(std::move(branch), command);
    } else if (keyword == "esac" && !open_.empty() && !inIf) {
        leaveGuessedArm(open_.back());
        if (open_.back().after) {
            scope_.variables = std::move(*open_.back().after);
        }
        open_.pop_back();
    } else if (keyword == "fi" && inIf) {
        open_.pop_back();
        inCondition_ = false;
    }
    const bool reached = chain(command);
    if (inCondition_ && !open_.empty()) {
        open_.back().active = !open_.back().settled && status_.value_or(true);
    }
    return reached && std::ranges::all_of(open_, &Branch::active);
}

}  // namespace headcheck::pasted
