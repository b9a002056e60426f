#pragma once

#include "app/verdict/deployment.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// The memory stage: sets `verdict.memory` and adds what does not fit. Needs `verdict.layers`.
void judgeMemory(const Deployment& deployment, Verdict& verdict);

}  // namespace headcheck
