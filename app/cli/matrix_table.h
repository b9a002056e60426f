#pragma once

#include "app/cli/terminal.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// Each backend's answer to each layer kind. Reasons stand in the cells, or in numbered notes where those are too
/// narrow.
void writeMatrix(Page& page, const Verdict& verdict, bool withInapplicable);

}  // namespace headcheck
