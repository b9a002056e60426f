#include "app/cli/commands.h"

namespace headcheck {

std::vector<std::unique_ptr<Command>> allCommands() {
    std::vector<std::unique_ptr<Command>> commands;
    commands.push_back(makeCheckCommand());
    commands.push_back(makeRunCommand());
    commands.push_back(makeBenchCommand());
    commands.push_back(makeExportCommand());
    commands.push_back(makeListCommand());
    commands.push_back(makeReportCommand());
    commands.push_back(makeConfirmCommand());
    commands.push_back(makeDoctorCommand());
    return commands;
}

}  // namespace headcheck
