#pragma once

#include "engine/server/session.h"

namespace headcheck {

/// Takes the measurements that would disturb a step's time, on steps of their own once the session is frozen.
void inspect(Session& session, const LoadedModels& models, const Measurements& wanted, const RunChannel& channel,
             RunResult& result);

}  // namespace headcheck
