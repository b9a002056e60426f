#pragma once

#include <string>
#include <vector>

#include "app/setup/input.h"
#include "app/setup/setup.h"

namespace headcheck {

/// The operator's own texts with Setup::changes made in place, so that comments, order and encoding survive. Reading
/// the result gives the changed set-up. What a text has no place for (the GPU, say) goes into a comment line; a log
/// gets a `vllm serve` line after it. Secrets stay as they were. Throws InputError if the text cannot be edited.
Input editedInput(const Setup& setup);

/// The indices of the texts that the changes are made in, or else of the one that holds the launch.
std::vector<std::size_t> editedSources(const Setup& setup);

/// Those texts of editedInput(): what `export --as same` prints.
std::string editedText(const Setup& setup);

/// The diff from the operator's texts to editedInput(), free of secrets. See diff.h for the format.
std::string editDiff(const Setup& setup);

}  // namespace headcheck
