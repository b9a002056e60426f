#pragma once

#include <vector>

#include "app/setup/setup.h"

namespace headcheck {

struct Readings {
    std::vector<Setup> setups;
    bool complete = true;  ///< False if there are too many to read them all.
};

/// The set-up as it reads for every choice of its undecided branches in which vLLM is started, its own choice among
/// them, with its changes made. None if it has no such branch.
Readings otherReadings(const Setup& setup);

/// For a launch that the first choices do not reach: the first reading that does, or else the set-up itself.
Setup readingThatStarts(Setup setup);

}  // namespace headcheck
