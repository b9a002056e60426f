#pragma once

#include <cstdint>
#include <vector>

#include "app/verdict/deployment.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// How vLLM lays the cache out, whatever its size.
struct CacheLayout {
    std::vector<CacheGroup> groups;
    std::int64_t bytesPerBlock = 0;
    std::int64_t smallestBlock = 0;  ///< In tokens, a recurrent layer's nominal one included.
    /// Where vLLM finds no layout. The groups are then the nearest that can be had, for the sake of the figures.
    std::vector<Finding> failures;
};

CacheLayout layOutCache(const Deployment& deployment, const Verdict& verdict);

}  // namespace headcheck
