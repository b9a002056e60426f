#pragma once

#include <functional>

#include "kernels/device.h"

namespace headcheck {

/// The median time of work that has run once already, over graph replays that take about 20 ms together.
double repeatedMs(kernels::Device& device, const std::function<void()>& work);

}  // namespace headcheck
