#include "app/setup/text/shell_words.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "app/setup/text/regex.h"
#include "app/setup/text/shell_arithmetic.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

Syntax syntaxOf(Dialect dialect) {
    switch (dialect) {
    case Dialect::PowerShell:
        return Syntax::PowerShell;
    case Dialect::Batch:
        return Syntax::Batch;
    case Dialect::Systemd:
        return Syntax::Systemd;
    default:
        return Syntax::Shell;
    }
}

/// A Windows program reads \" in its command line as a quote.
Traced asWindowsProgramReads(const Traced& word) {
    const TracedView view(word);
    Traced out;
    for (std::size_t index = 0; index < word.text.size(); ++index) {
        if (view[index] == '\\' && view[index + 1] == '"') {
            out.push('"', view.mark(index++, 2).within(Quoting::Native));
        } else {
            out.push(view[index],
                     view.mark(index).within(containsText(word.text, "\\\"") ? Quoting::Native : Quoting::None));
        }
    }
    return out;
}

bool declaresVariables(const std::vector<Word>& words) {
    static const Regex declaration(R"(\A(?:export|declare|local|readonly|typeset|set|%env|ENV|ARG)\z)");
    return !words.empty() && declaration.occursIn(words[0].text());
}

}  // namespace

ShellReader::ShellReader(TracedView script, Dialect dialect, Scope& scope, Budget& budget)
    : script_(script), dialect_(dialect), scope_(scope), budget_(budget) {}

char ShellReader::escapeCharacter() const {
    return dialect_ == Dialect::PowerShell ? '`' : dialect_ == Dialect::Batch ? '^' : '\\';
}

bool ShellReader::startsWith(std::string_view text) const {
    return script_.text().substr(at_).starts_with(text);
}

// People write <your token> where a value was, and a saved file has <secret:NAME>. Neither is a redirection.
std::size_t ShellReader::placeholderLength() const {
    static const Regex placeholder(R"(\A<(?:unset:[^<>\s]{1,100}|[A-Za-z][\w :./-]{0,100}(?<! )(?<! \d))>)");
    const auto match = script_[at_] == '<' ? placeholder.find(script_.text().substr(at_, 128)) : std::nullopt;
    return match ? match->end : 0;
}

bool ShellReader::endsWord() const {
    const char character = script_[at_];
    if (at_ >= script_.text().size() || character == ' ' || character == '\t' || character == '\n') {
        return true;
    }
    constexpr std::string_view kOperators = ";&|<>()";
    return isShell() &&
           ((kOperators.find(character) != std::string_view::npos && placeholderLength() == 0) || startsWith("```"));
}

void ShellReader::skipBlanks() {
    while (at_ < script_.text().size()) {
        const char character = script_[at_];
        if (character == ' ' || character == '\t' || (character == '\n' && !isShell())) {
            ++at_;
        } else if (character == escapeCharacter() && (script_[at_ + 1] == '\n' || at_ + 1 == script_.text().size())) {
            at_ = std::min(at_ + 2, script_.text().size());
        } else if (dialect_ == Dialect::PowerShell && startsWith("<#")) {
            at_ = std::min(script_.text().find("#>", at_), script_.text().size() - 2) + 2;
        } else if (character == '#' && isShell()) {
            at_ = std::min(script_.text().find('\n', at_), script_.text().size());
        } else if (character == escapeCharacter() && isShell()) {
            const std::size_t after = std::min(script_.text().find_first_not_of(" \t", at_ + 1), script_.text().size());
            if (after == at_ + 1 || (script_[after] != '\n' && script_[after] != '#' && script_[after] != '\0')) {
                return;
            }
            command_.blankAfterBackslash = true;
            at_ = after;
        } else {
            return;
        }
    }
}

bool ShellReader::skipRedirection() {
    static const Regex redirection(R"(\A[\d&*]?(?:>>|>&|>\||>|<<<|<<-?|<&|<))");
    const auto match = isShell() ? redirection.find(script_.text().substr(at_, 4)) : std::nullopt;
    if (!match || placeholderLength() > 0) {
        return false;
    }
    at_ += match->end;
    skipBlanks();
    if (script_[at_] == '>' && script_[at_ + 1] == '(') {
        at_ = std::min(closingBracket(at_ + 1) + 1, script_.text().size());
    }
    readWord(false);
    return true;
}

bool ShellReader::readAssignment() {
    static const Regex posix(R"(\A()([A-Za-z_]\w*+)(\+?)=)");
    static const Regex powerShell(R"(\A\$((?i:env:)?)(\w++)[ \t]*(\+?)=[ \t]*)");
    const bool windows = dialect_ == Dialect::PowerShell;
    const auto match = (windows ? powerShell : posix).find(script_.text().substr(at_, 256));
    if (!match || !isShell() || !(command_.words.empty() || declaresVariables(command_.words))) {
        return false;
    }
    const std::size_t begin = at_;
    const bool exported = !(*match)[1].empty();
    const std::string name = windows && !exported ? lowerCase((*match)[2]) : std::string((*match)[2]);
    Variable variable;
    if (const auto earlier = scope_.variables.find(name); !(*match)[3].empty() && earlier != scope_.variables.end()) {
        variable = earlier->second;
        budget_.spend(variable.value.text.size() + (variable.items ? variable.items->size() : 0) * Budget::kItem,
                      script_.mark(at_).begin);
    }
    variable.exported = exported;
    at_ += match->end;
    if (startsWith(windows ? "@(" : "(")) {
        at_ += windows ? 2 : 1;
        variable.items = variable.items.value_or(std::vector<Word>{});
        std::ranges::move(readArray(), std::back_inserter(*variable.items));
    } else {
        for (const Word& word : readWord(false)) {
            variable.value.append(word.value);
        }
    }
    variable.definition = script_.span(begin, at_);
    at_ += windows && script_[at_] == ',' ? 1 : 0;  // Between the parameters in param(...).
    command_.assignments.push_back({name, std::move(variable)});
    return true;
}

std::vector<Word> ShellReader::readArray() {
    std::vector<Word> items;
    for (skipBlanks(); at_ < script_.text().size() && script_[at_] != ')'; skipBlanks()) {
        if (endsWord() || script_[at_] == ',') {
            ++at_;
        } else {
            std::ranges::move(readWord(true), std::back_inserter(items));
        }
    }
    at_ = std::min(at_ + 1, script_.text().size());
    return items;
}

void ShellReader::take(Fields& fields, std::size_t skipped, Quoting quoting) {
    budget_.spend(1, script_.mark(at_).begin);
    fields.current.push(script_[at_ + skipped], script_.mark(at_, skipped + 1).within(quoting));
    at_ = std::min(at_ + skipped + 1, script_.text().size());
}

std::size_t ShellReader::closingQuote(char quote, bool escapes) {
    const std::string_view text = script_.text();
    const char escape = dialect_ == Dialect::PowerShell ? '`' : '\\';
    const bool doubles = dialect_ == Dialect::PowerShell;
    for (std::size_t index = at_; index < text.size(); ++index) {
        if ((escapes && text[index] == escape) || (doubles && text[index] == quote && script_[index + 1] == quote)) {
            ++index;
        } else if (quote == '"' && dialect_ == Dialect::Posix && text[index] == '$' &&
                   (script_[index + 1] == '(' || script_[index + 1] == '{')) {
            const std::size_t close = closingBracket(index + 1);
            index = close < text.size() ? close : index;
        } else if (text[index] == quote) {
            return index;
        }
    }
    budget_.spend((text.size() - at_) / 64, script_.mark(at_).begin);
    // A value in braces most likely ends with them; any other at the next blank.
    const std::string_view line = text.substr(at_, text.find('\n', at_) - at_);
    const std::size_t brace = line.rfind('}');
    command_.unclosedQuote = at_ - 1;
    command_.unclosedUntil =
        at_ + (brace != std::string_view::npos ? brace + 1 : std::min(line.find(' '), line.size()));
    return command_.unclosedUntil;
}

void ShellReader::readQuoted(Fields& fields) {
    const bool ansi = script_[at_] == '$';
    at_ += ansi ? 1 : 0;
    const char quote = script_[at_++];
    const bool cEscapes = ansi || dialect_ == Dialect::Systemd;
    const bool windows = dialect_ == Dialect::PowerShell;
    const std::size_t end = closingQuote(quote, cEscapes || quote == '"');
    Quoting quoting = quote == '"' ? Quoting::ShellDouble : windows ? Quoting::DoubledSingle : Quoting::ShellSingle;
    if (cEscapes) {
        quoting = quote == '"' ? Quoting::Backslashed : Quoting::BackslashedSingle;
    }
    const std::string_view escapable = windows ? "\"`$" : dialect_ == Dialect::Batch ? "\"" : "\"\\$`";
    fields.started = true;
    while (at_ < end) {
        const bool escape = script_[at_] == (windows ? '`' : '\\');
        if (escape && cEscapes) {
            at_ += appendEscape(script_, at_, quoting, true, fields.current);
        } else if (escape && quote == '"' && script_[at_ + 1] == '\n') {
            at_ += 2;
        } else if ((escape && quote == '"' && escapable.find(script_[at_ + 1]) != std::string_view::npos) ||
                   (windows && script_[at_] == quote)) {
            take(fields, 1, quoting);
        } else if (quote != '"' || !isShell() || !readExpansion(fields, true)) {
            take(fields, 0, quoting);
        }
    }
    at_ = std::min(at_ + (script_[at_] == quote ? 1 : 0), script_.text().size());
}

std::vector<Word> ShellReader::readWord(bool splits) {
    const std::size_t begin = at_;
    Fields fields{.splits = splits};
    while (!endsWord()) {
        const char character = script_[at_];
        if (dialect_ == Dialect::PowerShell && at_ > begin && (startsWith(", ") || startsWith(",\n"))) {
            break;
        }
        if (character == '"' || (character == '\'' && dialect_ != Dialect::Batch) ||
            (startsWith("$'") && dialect_ == Dialect::Posix)) {
            readQuoted(fields);
            if (dialect_ == Dialect::PowerShell && script_[at_] == ',') {
                break;
            }
        } else if (character == escapeCharacter() && script_[at_ + 1] == '\n') {
            at_ += 2;
        } else if (character == '\\' && dialect_ == Dialect::Systemd) {
            at_ += appendEscape(script_, at_, Quoting::None, true, fields.current);
        } else if (character == escapeCharacter() && at_ + 1 < script_.text().size()) {
            if (isShell() && script_[at_ + 1] == ' ' && at_ > begin &&
                script_[script_.text().find_first_not_of(' ', at_ + 1)] == '\n') {
                break;
            }
            take(fields, 1, Quoting::ShellBare);
        } else if (const std::size_t length = placeholderLength()) {
            fields.current.append(script_.copy(at_, at_ + length));
            at_ += length;
        } else if (!isShell() || !readExpansion(fields, false)) {
            take(fields, 0, Quoting::ShellBare);
        }
    }
    if (dialect_ == Dialect::PowerShell) {
        fields.current = asWindowsProgramReads(fields.current);
    }
    budget_.spend(Budget::kItem, script_.mark(begin).begin);
    if (fields.done.empty() && (fields.started || !fields.current.text.empty())) {
        return {{std::move(fields.current), script_.span(begin, at_), syntaxOf(dialect_), script_.mark(begin).layers}};
    }
    if (!fields.current.text.empty()) {
        fields.done.push_back({fields.current, fields.current.span(), Syntax::Bare, fields.current.marks[0].layers});
    }
    return fields.done;
}

bool ShellReader::readArithmeticTest() {
    if (dialect_ != Dialect::Posix || command_.words.size() > 1 || !startsWith("((")) {
        return false;
    }
    const std::size_t end = std::min(closingBracket(at_) + 1, script_.text().size());
    const auto value = valueOfArithmetic(script_.text().substr(at_, end - at_), scope_);
    Word& word = command_.words.emplace_back(Word{.span = script_.span(at_, end)});
    word.value.append(!value ? "<unset:$(...)>" : *value != 0 ? "true" : "false", script_.mark(at_, end - at_));
    command_.end = at_ = end;
    return true;
}

ShellCommand ShellReader::next() {
    command_ = {};
    skipBlanks();
    command_.begin = command_.end = at_;
    for (; at_ < script_.text().size(); skipBlanks()) {
        if (skipRedirection() || readArithmeticTest()) {
            continue;
        }
        if (endsWord()) {
            const bool doubled = script_[at_] != '\n' && script_[at_ + 1] == script_[at_];
            command_.terminator = script_.text().substr(at_, startsWith("```") ? 3 : doubled ? 2 : 1);
            at_ += command_.terminator.size();
            break;
        }
        if (!readAssignment()) {
            std::ranges::move(readWord(true), std::back_inserter(command_.words));
        }
        command_.end = at_;
        // What follows these is a command of its own, which may start with assignments.
        static const Regex keyword(R"(\A(?:then|else|do|\{)\z)");
        const std::vector<Word>& words = command_.words;
        if (isShell() && !words.empty() &&
            (words.size() == 1 ? keyword.occursIn(words[0].text())
                               : words[0].text() == "case" && words.back().text() == "in")) {
            command_.terminator = ";";
            break;
        }
    }
    return std::move(command_);
}

}  // namespace headcheck::pasted
