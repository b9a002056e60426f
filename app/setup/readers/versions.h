#pragma once

#include <string>

#include "app/setup/input.h"
#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// The release that an image's tag names, if it does. For vLLM's own image the span is that of the tag's release, or
/// else of the whole tag.
Fact releaseOfImage(const Traced& image);

/// The `# headcheck:` comment that states these; empty if there is nothing to state.
std::string statementOf(const Overrides& stated);

}  // namespace headcheck::pasted
