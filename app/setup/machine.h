#pragma once

#include "app/setup/origin.h"

namespace headcheck::pasted {

/// Settles the release, the GPUs and the packages from all that the texts and the overrides say of them.
void settleMachine(Origin& origin, Setup& setup);

/// How many GPUs the texts list or the operator states, those that are hidden from the server too.
int machineGpuCount(const Setup& setup);

}  // namespace headcheck::pasted
