#pragma once

#include <string>

#include "app/setup/text/shell_words.h"

namespace headcheck::pasted {

/// The name of the script or the program, if the command may change the vLLM that is started after it; or else "".
std::string programThatMayChangeVllm(const ShellCommand& command);

/// The file that `source` or `.` reads, or the command whose output `eval` runs, if it may set any variable; or "".
std::string sourcedFile(const std::vector<Word>& words);

}  // namespace headcheck::pasted
