#pragma once

#include <vector>

#include "app/verdict/verdict.h"
#include "ui/content/records.h"
#include "ui/kit/grid.h"

namespace headcheck::ui {

// Layer kinds by attention backends, for one phase of the target. The drafter's one phase stands with each.

std::vector<Phase> comparedPhases(const std::vector<BackendResult>& results);
/// Solid is the backend that the run used.
Grid backendGridOf(const std::vector<BackendResult>& results, Phase phase);

std::vector<Phase> comparedPhases(const KernelTimes& times);
/// vLLM's kernels, and then ours. Solid is the backend that `verdict` gives those layers.
Grid kernelGridOf(const KernelTimes& times, Phase phase, const Verdict& verdict);
/// Where the kernels were timed, and on what.
QString provenanceOf(const KernelRecord& record);

}  // namespace headcheck::ui
