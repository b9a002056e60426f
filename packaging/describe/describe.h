#pragma once

// The man page and the shell completions, made from the commands' own options so that they cannot fall behind.

#include <string>
#include <vector>

#include "app/cli/command.h"

namespace headcheck {

struct CommandSummary {
    std::string name;
    std::string summary;
    std::vector<Option> options;  ///< Their targets are gone.
};

std::vector<CommandSummary> summarizeCommands();

/// `frame` with the commands in the place of @COMMANDS@.
std::string manPage(const std::string& frame, const std::vector<CommandSummary>& commands);
std::string bashCompletion(const std::vector<CommandSummary>& commands);
std::string zshCompletion(const std::vector<CommandSummary>& commands);

}  // namespace headcheck
