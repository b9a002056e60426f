#pragma once

#include <cstddef>
#include <vector>

#include "app/setup/text/page.h"

namespace headcheck::pasted {

/// Where other people's posts may begin in a pasted bug thread, after the first sign of a launch; the likeliest first.
std::vector<std::size_t> startsOfReplies(const Page& page);

}  // namespace headcheck::pasted
