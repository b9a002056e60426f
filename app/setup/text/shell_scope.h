#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/setup/text/traced.h"

namespace headcheck::pasted {

struct Variable {
    enum class State : std::uint8_t {
        Set,
        Removed,    ///< By `unset`.
        Inherited,  ///< A container gets it if the host has it. `value` is a placeholder.
    };

    Traced value;
    Span definition;  ///< What to delete to be rid of it.
    bool exported = false;
    std::optional<std::vector<Word>> items;  ///< Of an array.
    State state = State::Set;
};
using Variables = std::map<std::string, Variable, std::less<>>;

/// What `$` can reach.
struct Scope {
    Variables variables;
    std::vector<Word> arguments;  ///< $1 and on.
    /// Asked for a name that `variables` lacks.
    std::function<std::optional<Traced>(const std::string&)> outside;
    bool allVariablesKnown = false;  ///< As in a container, which has only those that it is given.
    bool allArgumentsKnown = false;

    /// Of "NAME", "NAME[2]" or "1".
    std::optional<Traced> valueOf(const std::string& name) const;
    /// For a name without a value: whether it is surely empty, and not just left open by the text.
    bool isSurelyEmpty(const std::string& name) const;
};

}  // namespace headcheck::pasted
