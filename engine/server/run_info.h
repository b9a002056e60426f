#pragma once

#include "engine/server/model_store.h"
#include "engine/server/prompts.h"

namespace headcheck {

/// All but the backends and the loading time.
RunInfo describeRun(const RunRequest& request, const ChosenModels& models, const LoadedModels& loaded,
                    const PromptBatch& prompts);

}  // namespace headcheck
