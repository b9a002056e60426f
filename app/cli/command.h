#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace headcheck {

enum class ExitStatus { Done = 0, Failed = 1, BadInput = 2, Unknown = 3 };

/// One option, described without CLI11, which takes long to compile.
struct Option {
    using Target = std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<std::int64_t>*,
                                std::optional<double>*>;

    std::string names;      ///< "-o,--output"; without dashes, a positional argument.
    std::string valueName;  ///< "FILE"; empty for a flag.
    std::string help;
    Target target;  ///< A vector takes an option that is repeated, or all positional arguments.
    std::vector<std::string> choices;
    bool required = false;
};

/// What every command is given.
struct Invocation {
    bool json = false;               ///< --json, which every command takes.
    std::vector<std::string> words;  ///< After "--".
};

/// One command of `headcheck`; commands.cpp lists them. An InputError from `run` ends with status 2 and any other
/// exception with 1, each as a message and, with --json, as the error object.
class Command {
public:
    virtual ~Command() = default;

    virtual std::string name() const = 0;
    virtual std::string summary() const = 0;
    /// The targets are members of the command.
    virtual std::vector<Option> options() = 0;
    virtual ExitStatus run(const Invocation& invocation) = 0;
    /// The status where --host is not reached.
    virtual ExitStatus statusWithoutHost() const { return ExitStatus::BadInput; }
};

}  // namespace headcheck
