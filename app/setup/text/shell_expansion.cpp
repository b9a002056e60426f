#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "app/setup/text/placeholders.h"
#include "app/setup/text/regex.h"
#include "app/setup/text/shell_arithmetic.h"
#include "app/setup/text/shell_words.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

/// `${MODEL##*/}` and the like: a variable without the prefix or suffix that a plain pattern matches.
std::optional<std::string> withoutAffix(std::string_view expression, const Scope& scope, Budget& budget,
                                        std::size_t offset) {
    static const Regex form(R"(\A(\w++)(##?+|%%?+)([^$`"'\\]{1,64})\z)");
    const auto match = form.find(expression);
    const auto value = match ? scope.valueOf(std::string((*match)[1])) : std::nullopt;
    if (!value || value->text.size() > 256 || containsText(value->text, "<unset:")) {
        return std::nullopt;
    }
    const std::string& text = value->text;
    budget.spend(text.size() * text.size(), offset);
    const std::string pattern((*match)[3]);
    const bool prefix = (*match)[2].starts_with('#');
    for (std::size_t step = 0; step <= text.size(); ++step) {
        const std::size_t length = (*match)[2].size() == 2 ? text.size() - step : step;
        const std::size_t cut = prefix ? length : text.size() - length;
        if (fnmatch(pattern.c_str(), (prefix ? text.substr(0, cut) : text.substr(cut)).c_str(), 0) == 0) {
            return prefix ? text.substr(cut) : text.substr(0, cut);
        }
    }
    return text;
}

}  // namespace

std::optional<Traced> Scope::valueOf(const std::string& name) const {
    const std::size_t bracket = name.find('[');
    if (const auto found = variables.find(name.substr(0, bracket)); found != variables.end()) {
        const auto& items = found->second.items;
        const std::size_t index =
            bracket != std::string::npos ? parseInteger(name.substr(bracket + 1, 1)).value_or(0) : 0;
        return items && index < items->size() ? (*items)[index].value : found->second.value;
    }
    if (const auto number = parseInteger(name)) {
        const bool given = *number >= 1 && static_cast<std::size_t>(*number) <= arguments.size();
        return given ? std::optional(arguments[*number - 1].value) : std::nullopt;
    }
    return outside ? outside(name) : std::nullopt;
}

std::size_t ShellReader::closingBracket(std::size_t open) const {
    const char opening = script_[open];
    const char closing = opening == '(' ? ')' : '}';
    int depth = 0;
    std::size_t index = open;
    for (; index < script_.text().size(); ++index) {
        depth += (script_[index] == opening ? 1 : 0) - (script_[index] == closing ? 1 : 0);
        Budget::checkNesting(depth, script_.mark(open).begin);
        if (depth == 0) {
            break;
        }
    }
    budget_.spend((index - open) / 16, script_.mark(open).begin);
    return index;
}

void ShellReader::insertValue(Fields& fields, const Traced& value, bool quoted) {
    budget_.spend(value.text.size(), script_.mark(at_).begin);
    if (quoted || !fields.splits || dialect_ == Dialect::PowerShell) {
        fields.current.append(value);
        return;
    }
    for (std::size_t index = 0; index < value.text.size(); ++index) {
        if (const char character = value.text[index]; character != ' ' && character != '\t' && character != '\n') {
            fields.current.push(character, value.marks[index]);
        } else if (!fields.current.text.empty()) {
            budget_.spend(Budget::kItem, script_.mark(at_).begin);
            fields.done.push_back(
                {fields.current, fields.current.span(), Syntax::Bare, fields.current.marks[0].layers});
            fields.current = {};
        }
    }
}

void ShellReader::insertVariable(Fields& fields, const std::string& name, bool quoted, Mark mark) {
    const std::string base = name.substr(0, name.find('['));
    const auto found = scope_.variables.find(base);
    const bool whole = name.ends_with("[@]") || name.ends_with("[*]") || dialect_ == Dialect::PowerShell;
    const std::vector<Word>* items = name == "@" || name == "*" ? &scope_.arguments : nullptr;
    if (whole && found != scope_.variables.end() && found->second.items) {
        items = &*found->second.items;
    }
    if (items != nullptr) {
        fields.started = false;
        for (const Word& item : *items) {
            budget_.spend(item.text().size() + Budget::kItem, mark.begin);
            if (fields.splits) {
                fields.done.push_back(item);
            } else {
                fields.current.append(fields.current.text.empty() ? "" : " ", mark);
                fields.current.append(item.value);
            }
        }
    } else if (const auto value = scope_.valueOf(name)) {
        insertValue(fields, *value, quoted);
    } else if (base == "HOME" || upperCase(base) == "USERPROFILE" || upperCase(base) == "PWD") {
        fields.current.append(upperCase(base) == "PWD" ? "." : "~", mark);
    } else {
        fields.current.append(unsetPlaceholder(base), mark);
    }
}

void ShellReader::readBraced(Fields& fields, bool quoted, std::size_t end) {
    static const Regex form(R"(\A(?i:env:)?([\w@*]++(?:\[[@*\d]\])?)(?:(:?)([-=+?])|\z))");
    const Mark mark = script_.mark(at_, end + 1 - at_);
    const std::string_view inside = script_.text().substr(at_ + 2, end - at_ - 2);
    if (const auto shortened = withoutAffix(inside, scope_, budget_, mark.begin)) {
        Traced value;
        value.append(*shortened, mark);
        insertValue(fields, value, quoted);
        return;
    }
    const auto match = form.find(inside);
    if (!match) {
        fields.current.append(unsetPlaceholder(variableName(inside.substr(0, inside.find_first_of("#%/:^,", 1)))),
                              mark);
        return;
    }
    const std::string name((*match)[1]);
    const std::string_view operation = (*match)[3];
    const auto value = scope_.valueOf(name);
    const bool given = value && ((*match)[2].empty() || !value->text.empty());
    if (operation.empty() || operation == "?" || (given && operation != "+")) {
        insertVariable(fields, name, quoted, mark);
        return;
    }
    if (operation == "+" && !given) {
        return;
    }
    Budget::checkNesting(++depth_, mark.begin);
    Fields fallback{.splits = fields.splits};
    for (at_ += 2 + match->end; at_ < end;) {
        if (!interpolating_ && (script_[at_] == '"' || (script_[at_] == '\'' && !quoted))) {
            ++at_;
        } else if (!interpolating_ && script_[at_] == '\\') {
            take(fallback, 1, Quoting::ShellDouble);
        } else if (!readExpansion(fallback, true)) {
            take(fallback, 0, interpolating_ ? Quoting::Dollars : Quoting::ShellDouble);
        }
    }
    --depth_;
    if (operation == "=") {
        scope_.variables[name].value = fallback.current;
    }
    fields.done.insert(fields.done.end(), fallback.done.begin(), fallback.done.end());
    insertValue(fields, fallback.current, quoted);
}

void ShellReader::readSubstitution(Fields& fields, std::size_t end) {
    static const Regex hereDocument(R"((?s)\Acat ?<<-? ?(['"]?)(\w+)\1\n(.*)\n\s*\2\z)");
    static const Regex makeVariable(R"(\A[A-Z_][A-Z\d_]*\z)");
    const Mark mark = script_.mark(at_, end + 1 - at_);
    const std::size_t begin = at_ + (script_[at_] == '`' ? 1 : 2);
    const std::string_view inside = trimmed(script_.text().substr(begin, end - begin));
    const bool arithmetic = inside.starts_with('(') && inside.ends_with(')');
    if (const auto number =
            arithmetic ? valueOfArithmetic(inside.substr(1, inside.size() - 2), scope_) : std::nullopt) {
        fields.current.append(std::to_string(*number), mark);
    } else if (const auto document = hereDocument.find(inside)) {
        const std::size_t first = (*document)[3].data() - script_.text().data();
        const Traced body = script_.copy(first, first + (*document)[3].size());
        insertValue(fields, (*document)[1].empty() ? ShellReader(body, dialect_, scope_, budget_).interpolated() : body,
                    true);
    } else if (const auto value = dialect_ == Dialect::PowerShell && inside.starts_with('$')
                                      ? scope_.valueOf(lowerCase(inside.substr(1)))
                                      : std::nullopt) {
        insertValue(fields, *value, true);
    } else if (const auto made = makeVariable.occursIn(inside) ? scope_.valueOf(std::string(inside)) : std::nullopt) {
        insertValue(fields, *made, false);
    } else if (inside == "pwd") {
        fields.current.append(".", mark);
    } else if (!inside.starts_with('#')) {
        static const Regex program(R"(\A[\w./-]{1,40})");
        const auto name = program.find(inside);
        fields.current.append("<unset:$(" + std::string(name ? (*name)[0] : "...") + ")>", mark);
    }
}

bool ShellReader::readExpansion(Fields& fields, bool quoted) {
    static const Regex posix(R"(\A\$([A-Za-z_]\w*|[\d@*]))");
    static const Regex powerShell(R"(\A[$@]((?i:env:))?([A-Za-z_]\w*))");
    static const Regex batch(R"(\A%([A-Za-z_]\w*)%)");
    const char character = script_[at_];
    const std::string_view rest = script_.text().substr(at_, 256);
    const std::size_t size = script_.text().size();
    if (interpolating_ && rest.starts_with("$$")) {
        take(fields, 1, Quoting::Dollars);
        return true;
    }
    const bool backticks = character == '`' && dialect_ == Dialect::Posix && !interpolating_;
    if (backticks || rest.starts_with("${") || (rest.starts_with("$(") && !interpolating_)) {
        const std::size_t end = backticks ? script_.text().find('`', at_ + 1) : closingBracket(at_ + 1);
        if (end >= size || (backticks && containsText(script_.text().substr(at_, end - at_), "\n"))) {
            return false;
        }
        if (rest.starts_with("${")) {
            readBraced(fields, quoted, end);
        } else {
            readSubstitution(fields, end);
        }
        at_ = end + 1;
        return true;
    }
    const bool windows = dialect_ == Dialect::PowerShell;
    const bool splat = windows && character == '@' && !quoted && fields.current.text.empty();
    if (character != (dialect_ == Dialect::Batch ? '%' : '$') && !splat) {
        return false;
    }
    const auto match = (windows ? powerShell : dialect_ == Dialect::Batch ? batch : posix).find(rest);
    if (!match) {
        return false;
    }
    std::string name((*match)[windows ? 2 : 1]);
    if (windows && (*match)[1].empty() && scope_.variables.contains(lowerCase(name))) {
        name = lowerCase(name);
    }
    insertVariable(fields, name, quoted, script_.mark(at_, match->end));
    at_ += match->end;
    return true;
}

Traced ShellReader::interpolated() {
    interpolating_ = true;
    Fields fields{.splits = false};
    while (at_ < script_.text().size()) {
        if (!readExpansion(fields, true)) {
            take(fields, 0, Quoting::Dollars);
        }
    }
    return std::move(fields.current);
}

}  // namespace headcheck::pasted
