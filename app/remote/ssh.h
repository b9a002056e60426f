#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/protocol/events.h"

namespace headcheck {

/// The command that runs a POSIX shell `script` on `host` through the system's ssh, with the user's own configuration,
/// keys and known hosts. It never asks a question. `arguments` become the script's $1, $2...; an empty host is this
/// machine. Throws InputError for a host that ssh would misread.
std::vector<std::string> commandOnHost(const std::string& host, const std::string& script,
                                       const std::vector<std::string>& arguments = {});

/// What went wrong if it was ssh itself that failed, from its exit status and its standard error.
std::optional<RunError> explainSshExit(const std::string& host, int status, const std::string& log);

}  // namespace headcheck
