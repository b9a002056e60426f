#pragma once

#include <string>
#include <vector>

#include "app/cli/command.h"

namespace headcheck {

/// Runs the command that `arguments` name (without the program's name), and reports whatever goes wrong.
ExitStatus runCommandLine(std::vector<std::string> arguments);

}  // namespace headcheck
