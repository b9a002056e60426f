#pragma once

#include "app/verdict/deployment.h"
#include "ui/content/run_record.h"
#include "ui/kit/figures.h"
#include "ui/kit/grid.h"
#include "ui/kit/notes.h"

namespace headcheck::ui {

QString titleOf(Phase phase);
/// "14:02 · gemma-4-31B-it · H100", for a list of runs.
QString titleOf(const RunRecord& run);

/// What stands with every figure: whose engine, which device, which weights.
QString provenanceOf(const RunRecord& run);
/// The same in a few words, beside a card's title.
QString shortProvenanceOf(const RunRecord& run);

Tiles tilesOf(const RunRecord& run);
/// What the set-up's GPU cannot beat, from its data sheet. No tiles if that is not known.
Tiles boundTilesOf(const Deployment& deployment, int promptTokens);

/// A round's time over a decode step's: the accepted length at which drafting gains nothing.
std::optional<double> breakEvenOf(const RunRecord& run);

struct TimedCell {
    GridCell row;
    BackendResult result;
};

/// Rows by backends, each in the order of first appearance.
Grid timingGridOf(const std::vector<TimedCell>& cells);

std::vector<Phase> comparedPhases(const std::vector<BackendResult>& results);
/// Layer kinds by the backends that were timed in a phase.
Grid backendGridOf(const std::vector<BackendResult>& results, Phase phase);

Note noteOf(const RunError& error);

}  // namespace headcheck::ui
