#pragma once

#include <optional>

#include "app/verdict/deployment.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// All backends read one pool, so they must agree on the order of its dimensions: vLLM's KVCacheLayout.
std::optional<Finding> checkCacheOrder(const Deployment& deployment, const Verdict& verdict);

}  // namespace headcheck
