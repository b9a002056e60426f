#pragma once

#include "app/setup/origin.h"

namespace headcheck::pasted {

// The commands around a launch in a shell's text. A verdict needs none of this, so only an export reads it.

/// Adds the folder, the user, the program and the files of variables that they give it, and names the rest. True if
/// they run those files as scripts.
bool addScriptAround(const Origin& origin, Container& around);

/// The file or the code block around an offset.
Span blockAround(const Page& page, std::size_t offset);

/// Whether a shell could run the block that holds the launch, as opposed to a transcript, a Makefile or prose.
bool standsInScript(const Origin& origin);

}  // namespace headcheck::pasted
