#pragma once

#include <string_view>
#include <vector>

#include "engine/protocol/events.h"

namespace headcheck {

/// A mean accepted length that an operator has published for z-lab's Gemma-4 drafters.
struct PublishedGain {
    std::string_view workload;
    std::string_view source;
    double meanLength = 0;
    double speedUp = 0;
};

/// For a run that has no acceptance of its own. Positions past the published ones count as never accepted.
std::vector<PublishedGain> publishedGains(const RunResult& result);

/// Whose acceptances those are.
std::string_view publishedDrafters(const RunInfo& info);

}  // namespace headcheck
