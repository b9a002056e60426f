#pragma once

#include "engine/protocol/request.h"
#include "engine/server/model_store.h"
#include "engine/server/run_channel.h"

namespace headcheck {

/// Runs requests one after another, in this process. Weights stay loaded from one to the next.
class Engine {
public:
    /// Whatever goes wrong is thrown as a RunFailure.
    RunResult run(const RunRequest& request, const RunChannel& channel = {});

private:
    RunResult dispatch(const RunRequest& request, const RunChannel& channel);

    ModelStore store_;
};

}  // namespace headcheck
