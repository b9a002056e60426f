#pragma once

#include "app/verdict/deployment.h"
#include "app/verdict/memory/footprint.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// Adds a blocker for what does not fit at either end of the estimate, and a warning for what fits at one end only.
/// Sets `plan.fit` and `plan.probablyFits`.
void judgeFit(const Deployment& deployment, MemoryPlan& plan, const Footprint& footprint, Verdict& verdict);

}  // namespace headcheck
