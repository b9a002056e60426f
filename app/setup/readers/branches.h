#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/setup/text/shell_words.h"

namespace headcheck::pasted {

/// Decides which commands of a script run, through `if`, `case`, && and ||.
///
/// An `if` that cannot be decided takes its first branch. Of a `case` that cannot, each arm is tried on its own, and
/// the variables go on as the first arm that set any left them.
class Branches {
public:
    Branches(Scope& scope, Budget& budget) : scope_(scope), budget_(budget) {}

    /// The length of the `a|b)` at the start of `text`, or 0.
    std::size_t armLength(std::string_view text) const;
    /// `arm` is what armLength() found.
    void enterArm(std::string_view arm);

    /// Whether the command runs. Takes `if` and `elif` off it.
    bool follow(ShellCommand& command);
    /// True if the assignment that has just run is one of an arm that was only guessed to be taken.
    bool noteAssignment();

private:
    struct Branch {
        bool isCase = false;
        bool active = true;
        bool settled = false;                ///< An earlier branch was the one taken.
        std::optional<std::string> subject;  ///< Of a `case`, if it is known.
        Variables before;                    ///< The rest is for a `case` whose subject is not.
        bool assigned = false;
        std::optional<Variables> after;
    };

    void open(Branch branch, const ShellCommand& command);
    void leaveGuessedArm(Branch& branch);
    /// Adds the command to a chain of && and ||. False if the chain skips it.
    bool chain(const ShellCommand& command);

    Scope& scope_;
    Budget& budget_;
    std::vector<Branch> open_;
    std::optional<bool> status_;  ///< Of the chain so far, if it is known.
    std::string joiner_;
    bool inBrackets_ = false;  ///< Between the [[ and the ]] of a test that has && or ||.
    bool inCondition_ = false;
    std::size_t offset_ = 0;
};

}  // namespace headcheck::pasted
