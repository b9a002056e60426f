#pragma once

#include "app/verdict/deployment.h"
#include "app/verdict/stages/refusal.h"
#include "engine/model/model_spec.h"

// The checks that vLLM makes of the target's config and of the drafter's alike. Each is false if it refused.
namespace headcheck {

bool checkModelType(const Deployment& deployment, const ModelSpec& model, const Refuser& refuse);
bool checkSpeculatorsType(const Deployment& deployment, const ModelSpec& drafter, const Refuser& refuse);
bool checkHeadsDivide(const ModelSpec& model, int tensorParallel, const Refuser& refuse);

/// Adds vLLM's error for an architecture that it has no class for.
void refuseArchitecture(const Deployment& deployment, const ModelSpec& model, const Refuser& refuse);

}  // namespace headcheck
