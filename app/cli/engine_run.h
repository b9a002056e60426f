#pragma once

#include <functional>
#include <string>

#include "engine/protocol/events.h"
#include "engine/protocol/request.h"

namespace headcheck {

/// copyEngineTo(), which Ctrl-C stops.
void copyEngineForRun(const std::string& host);

/// Starts an engine on `host`, or here, and waits for the request's result; Ctrl-C stops it. `onEvent` is called on
/// this thread. An error is thrown: as InputError if the input was at fault.
RunResult runToEnd(const RunRequest& request, const std::string& host,
                   const std::function<void(const RunEvent&)>& onEvent);

}  // namespace headcheck
