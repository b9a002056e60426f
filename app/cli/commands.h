#pragma once

#include <memory>
#include <vector>

#include "app/cli/command.h"

namespace headcheck {

std::unique_ptr<Command> makeCheckCommand();
std::unique_ptr<Command> makeExportCommand();
std::unique_ptr<Command> makeListCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeBenchCommand();
std::unique_ptr<Command> makeReportCommand();
std::unique_ptr<Command> makeConfirmCommand();
std::unique_ptr<Command> makeDoctorCommand();

/// In the order of --help.
std::vector<std::unique_ptr<Command>> allCommands();

}  // namespace headcheck
