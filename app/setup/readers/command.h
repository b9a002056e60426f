#pragma once

#include <string>
#include <vector>

#include "app/setup/readers/container.h"
#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// The launches that one command makes: itself, a container's, or those of the script after `sh -c`.
/// `wholeEnvironment`: it has no other variables than these.
std::vector<Launch> launchesOfCommand(const std::vector<Word>& words, const Variables& environment, Scan& scan,
                                      int depth, bool wholeEnvironment = false);

/// The launches in a script.
std::vector<Launch> launchesOfScript(const TracedView& script, Scope scope, Scan& scan, int depth);

/// Adds NAME=value. A bare NAME takes its value from `outside`.
void addVariableWord(Variables& environment, const Traced& word, Span definition, const Scope& outside);

/// The names of the flags among the words, as "--a and --b".
std::string flagsAmong(const std::vector<Word>& words);

}  // namespace headcheck::pasted
