#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/setup/text/traced.h"

namespace headcheck::pasted {

enum class Dialect {
    Posix,
    PowerShell,
    Batch,
    Words,    ///< Quotes and backslashes only, as compose splits a command.
    Systemd,  ///< The same, with C's escapes.
};

struct Variable {
    Traced value;
    Span definition;  ///< What to delete to be rid of it.
    bool exported = false;
    std::optional<std::vector<Word>> items;  ///< Of an array.
};
using Variables = std::map<std::string, Variable, std::less<>>;

/// What `$` can reach.
struct Scope {
    Variables variables;
    std::vector<Word> arguments;  ///< $1 and on.
    /// Asked for a name that `variables` lacks.
    std::function<std::optional<Traced>(const std::string&)> outside;

    std::optional<Traced> valueOf(const std::string& name) const;
};

/// One simple command. Redirections are left out.
struct ShellCommand {
    struct Assignment {
        std::string name;
        Variable variable;
    };

    std::vector<Assignment> assignments;  ///< In front of the words, or after `export` and its kin.
    std::vector<Word> words;
    std::size_t begin = 0;   ///< Offsets in the script.
    std::size_t end = 0;     ///< After the last word.
    std::string terminator;  ///< "\n", ";", "&&" and so on; empty at the end of the script.
    bool blankAfterBackslash = false;
    std::optional<std::size_t> unclosedQuote;  ///< Its offset. It is taken to close at `unclosedUntil`.
    std::size_t unclosedUntil = 0;
};

/// Splits a script into commands and words, and fills in variables. It runs nothing: `$(...)` and a variable with no
/// value become placeholders.
class ShellReader {
public:
    ShellReader(TracedView script, Dialect dialect, Scope& scope, Budget& budget);

    ShellCommand next();
    /// The words up to the end of the script, for Dialect::Words and Dialect::Systemd.
    std::vector<Word> words() { return next().words; }
    /// The whole script with `$NAME`, `${NAME:-default}` and `$$` replaced, as compose and systemd do.
    Traced interpolated();

    std::size_t position() const { return at_; }
    void moveTo(std::size_t position) { at_ = position; }
    void setDialect(Dialect dialect) { dialect_ = dialect; }

private:
    /// The words that one written word becomes.
    struct Fields {
        std::vector<Word> done;
        Traced current;
        bool started = false;  ///< Quotes make even an empty word.
        bool splits = true;
    };

    bool isShell() const { return dialect_ != Dialect::Words && dialect_ != Dialect::Systemd; }
    char escapeCharacter() const;
    bool startsWith(std::string_view text) const;
    std::size_t placeholderLength() const;
    bool endsWord() const;
    void skipBlanks();
    bool skipRedirection();
    /// Reads `((a > b))` as the word `true` or `false`.
    bool readArithmeticTest();
    bool readAssignment();
    std::vector<Word> readArray();
    std::vector<Word> readWord(bool splits);
    void readQuoted(Fields& fields);
    std::size_t closingQuote(char quote, bool escapes);
    void take(Fields& fields, std::size_t skipped, Quoting quoting);

    // shell_expansion.cpp
    bool readExpansion(Fields& fields, bool quoted);
    void readBraced(Fields& fields, bool quoted, std::size_t end);
    void readSubstitution(Fields& fields, std::size_t end);
    void insertVariable(Fields& fields, const std::string& name, bool quoted, Mark mark);
    void insertValue(Fields& fields, const Traced& value, bool quoted);
    std::size_t closingBracket(std::size_t open) const;

    TracedView script_;
    Dialect dialect_;
    Scope& scope_;
    Budget& budget_;
    std::size_t at_ = 0;
    int depth_ = 0;
    bool interpolating_ = false;
    ShellCommand command_;
};

}  // namespace headcheck::pasted
