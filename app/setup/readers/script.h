#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// Follows a script command by command, as far as that can be done without running anything.
class Script {
public:
    Script(Scan& scan, Scope scope, int depth);

    Scope& scope() { return scope_; }

    /// Reads the commands of one line from `position`, with its continuations, and moves `position` past them.
    std::vector<Launch> readLine(const TracedView& text, std::size_t& position, Dialect dialect);

private:
    struct Branch {
        bool active = true;
        bool settled = false;  ///< A branch of this `if` is or was the one taken.
    };

    /// Follows `if` and its kin, and takes their keywords off the command. True if the rest is to be run.
    bool follow(ShellCommand& command);
    void assign(const ShellCommand& command);
    Variables environmentOf(const ShellCommand& command) const;
    std::vector<Launch> launch(const TracedView& text, ShellReader& reader, ShellCommand& command, Dialect dialect);
    void noteUnexported(Launch& launch) const;

    Scan& scan_;
    Scope scope_;
    int depth_;
    bool exportsAll_ = false;
    std::vector<Branch> branches_;
    bool skipsNext_ = false;  ///< After a test and && or ||.
};

}  // namespace headcheck::pasted
