#pragma once

#include <vector>

#include "engine/model/model_spec.h"

namespace headcheck {

/// Radians for each position, for the headSize / 2 pairs of a head; 0 for a pair that does not turn.
std::vector<float> ropeFrequencies(const RopeSpec& rope, int headSize);

}  // namespace headcheck
