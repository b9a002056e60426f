#pragma once

#include <optional>
#include <string_view>

#include "app/catalog/gpu.h"

namespace headcheck {

/// One MIG slice of a card, by a profile such as "3g.40gb". Nothing if the profile names no size.
std::optional<Gpu> sliceOfGpu(Gpu card, std::string_view profile);

/// Where " MIG 1g.10gb" or "-MIG-1g.10gb" starts in a GPU's name, or npos.
std::size_t sliceInGpuName(std::string_view name);

}  // namespace headcheck
