#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "app/setup/readers/branches.h"
#include "app/setup/readers/declarations.h"
#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// Follows a script command by command, as far as that can be done without running anything.
class Script {
public:
    Script(Scan& scan, Scope scope, int depth);

    ScriptVariables& variables() { return variables_; }

    /// Whether the line stands inside a branch or a loop, or defines or calls a function.
    bool expects(std::string_view line) const;
    /// Reads the commands of one line from `position`, with its continuations, and moves `position` past them.
    std::vector<Launch> readLine(const TracedView& text, std::size_t& position, Dialect dialect);
    std::vector<Launch> readAll(const TracedView& text);
    /// Another text begins, in which the variables still hold.
    void startAfresh();
    /// If nothing has been launched: the launches in the functions that were never called.
    std::vector<Launch> finish();

private:
    struct Function {
        Traced body;
        GuessSet guesses;  ///< Behind which definition holds.
        bool called = false;
        bool running = false;
    };

    void define(const TracedView& text, ShellReader& reader);
    std::vector<Launch> call(Function& function, const ShellCommand& command);
    std::vector<Launch> run(const TracedView& text, ShellReader& reader, ShellCommand& command, Dialect dialect);
    std::vector<Launch> evaluate(const ShellCommand& command);
    void source(const std::string& file, std::size_t offset);
    std::vector<Launch> readDocument(const ShellCommand& command);
    Scope scopeOf(const ShellCommand& command) const;
    std::vector<Launch> launch(const TracedView& text, ShellReader& reader, ShellCommand& command, Dialect dialect);
    void noteUnexported(Launch& launch) const;
    void noteSharedGpus(Launch& launch, const ShellCommand& command);

    Scan& scan_;
    int depth_;
    ScriptVariables variables_;
    Declarations declarations_;
    Branches branches_;
    std::map<std::string, Function, std::less<>> functions_;
    int calls_ = 0;  ///< That have not returned.
    bool launched_ = false;
    std::map<std::string, bool> busyGpus_;  ///< By servers in the background: whether one takes most of its memory.
    GuessSet earlier_;                      ///< About what has run so far, or might have.
    std::map<std::string, std::size_t> emptied_;
};

}  // namespace headcheck::pasted
