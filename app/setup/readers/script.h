#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/setup/readers/branches.h"
#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// Follows a script command by command, as far as that can be done without running anything. A loop is read once.
class Script {
public:
    Script(Scan& scan, Scope scope, int depth);

    Scope& scope() { return scope_; }

    /// Whether the line is an arm of the open `case`, or defines or calls a function.
    bool expects(std::string_view line) const;
    /// Reads the commands of one line from `position`, with its continuations, and moves `position` past them. A launch
    /// in a branch that is not taken has a lower rank.
    std::vector<Launch> readLine(const TracedView& text, std::size_t& position, Dialect dialect);
    std::vector<Launch> readAll(const TracedView& text);
    /// If nothing has been launched: the launches in the functions that were never called.
    std::vector<Launch> finish();

private:
    struct Function {
        Traced body;
        bool called = false;
        bool running = false;
    };

    void define(const TracedView& text, ShellReader& reader);
    std::vector<Launch> call(Function& function, std::vector<Word> arguments);
    std::vector<Launch> run(const TracedView& text, ShellReader& reader, ShellCommand& command, Dialect dialect);
    void assign(const ShellCommand& command);
    bool startLoop(const std::vector<Word>& words);
    Variables environmentOf(const ShellCommand& command) const;
    std::vector<Launch> launch(const TracedView& text, ShellReader& reader, ShellCommand& command, Dialect dialect);
    void noteUnexported(Launch& launch) const;

    Scan& scan_;
    Scope scope_;
    int depth_;
    Branches branches_;
    std::map<std::string, Function, std::less<>> functions_;
    int calls_ = 0;  ///< That have not returned.
    bool exportsAll_ = false;
    bool launched_ = false;
    std::optional<std::size_t> guess_;  ///< The first assignment in an arm that was guessed to be taken.
};

}  // namespace headcheck::pasted
