#pragma once

// One function for each kind of request.

#include "engine/protocol/request.h"
#include "engine/server/model_store.h"
#include "engine/server/run_channel.h"

namespace headcheck {

RunResult generate(ModelStore& store, const RunRequest& request, const RunChannel& channel);

/// Every backend on each layer kind of any architecture, on random tensors.
RunResult timeAttentionAlone(ModelStore& store, const RunRequest& request, const ChosenModel& model,
                             const RunChannel& channel);

RunResult sweep(ModelStore& store, const RunRequest& request, const RunChannel& channel);
RunResult benchSteps(ModelStore& store, const RunRequest& request, const RunChannel& channel);
RunResult benchAttention(ModelStore& store, const RunRequest& request, const RunChannel& channel);

}  // namespace headcheck
