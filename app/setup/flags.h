#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"

namespace headcheck {

/// One option of `vllm serve`, as its parser declares it.
struct FlagSpec {
    enum class Arity { Switch, Negatable, One, Optional, Many, AtLeastOne };
    enum class Type { Text, Integer, Number, Size, SizeOrAuto, Json, JsonOrText, Dataclass };

    std::string name;                    ///< The long name without dashes.
    std::vector<std::string> spellings;  ///< With dashes, the short and the negated forms among them.
    std::string destination;             ///< The name in Python and in the `non-default args` line.
    Arity arity = Arity::One;
    Type type = Type::Text;
    std::string typeName;  ///< The converter's name, which messages quote.
    bool takesNone = false;
    bool appends = false;
    std::vector<Json> choices;
};

/// The options of one vLLM release.
class FlagTable {
public:
    FlagTable() = default;
    /// From the "flags" list of a recorded release.
    explicit FlagTable(const Json& recorded);

    const std::vector<FlagSpec>& all() const { return flags_; }
    /// By long name without dashes; null if the release lacks it.
    const FlagSpec* find(std::string_view name) const;
    /// By an exact spelling with its dashes.
    const FlagSpec* spelled(std::string_view spelling) const;

private:
    std::vector<FlagSpec> flags_;
    std::map<std::string, std::size_t, std::less<>> bySpelling_;
};

/// The table for a version as the operator wrote it, or for "" where none was given. It must outlive every Setup.
using FlagSource = std::function<const FlagTable&(const std::string& version)>;

}  // namespace headcheck
