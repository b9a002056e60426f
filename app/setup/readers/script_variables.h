#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// The name under which $1, $2 and so on are changed, and under which their guesses are kept.
inline constexpr const char* kArguments = "@";

/// A script's variables, with the guesses that each value rests on, and a record of changes that can be undone.
class ScriptVariables {
public:
    ScriptVariables(Scan& scan, Scope initial) : scope(std::move(initial)), scan_(scan) {}

    std::optional<Variable> find(const std::string& name) const;
    /// Nothing leaves the variable open again.
    void set(const std::string& name, std::optional<Variable> variable, GuessSet guesses);
    void setArguments(std::vector<Word> arguments, const GuessSet& guesses);
    /// Counts as a change, though the value stays.
    void touch(const std::string& name);
    /// Makes the value unknown, because of what stands at `mark`.
    void obscure(const std::string& name, Mark mark, GuessSet guesses);
    /// Makes every later value of it unknown too.
    void obscureForGood(const std::string& name) { obscured_.insert(name); }

    /// The variable would have another value if one of the guesses went another way.
    void addGuesses(const std::string& name, const GuessSet& guesses);
    GuessSet guessesOf(const std::set<std::string>& names) const;
    /// Those behind the exported variables that a command with these words may read.
    GuessSet guessesOfEnvironment(const std::vector<Word>& words) const;

    /// The number of changes so far.
    std::size_t changes() const { return record_.size(); }
    void undoSince(std::size_t changes);
    /// After a loop that was read once: what it changed is unknown, but what it only added to keeps its start.
    void obscureSince(std::size_t changes, Mark mark);

    Scope scope;

private:
    struct Earlier {
        std::string name;
        std::optional<Variable> variable;
        GuessSet guesses;
    };

    void put(const std::string& name, std::optional<Variable> variable);

    Scan& scan_;
    std::map<std::string, GuessSet> guesses_;
    std::set<std::string> obscured_;
    std::vector<Earlier> record_;
};

}  // namespace headcheck::pasted
