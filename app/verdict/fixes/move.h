#pragma once

#include <string>
#include <vector>

#include "app/catalog/catalog.h"
#include "app/setup/setup.h"
#include "app/verdict/deployment.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// One thing that an operator could do. A fix is a set of moves, no two of one family.
struct Move {
    std::string family;  ///< What it touches: fixes that touch the same things do not really differ.
    double loss = 0;     ///< Ranks fixes: 0 is nothing, 10 a nuisance, 50 a different service. See docs/verdicts.md.
    std::string phrase;  ///< "serve text only"
    std::string cost;    ///< "You lose image input."; empty for nothing.
    std::vector<Change> changes;

    static constexpr const char* kMoreGpus = "more GPUs";  ///< The family of those that need GPUs the server lacks.

    bool changesRelease() const { return family == "upgrade" || family == "downgrade"; }
};

/// A set-up and what vLLM makes of it.
struct Trial {
    Setup setup;
    Deployment deployment;
    Verdict verdict;
};

/// Mends of the text, so that it says what was meant. They come before all other moves.
std::vector<Move> mendingMoves(const Trial& trial);

/// What could get past a refusal.
std::vector<Move> movesPastRefusal(const Trial& trial, const Finding& blocker, const Catalog& catalog);

/// What could make room, for one of the memory stage's findings about size.
std::vector<Move> movesForRoom(const Trial& trial, const Finding& shortage, const Catalog& catalog);

/// The other recorded releases: later ones and earlier ones, each from the nearest.
std::vector<Move> releaseMoves(const Trial& trial, const Catalog& catalog);

/// The last resort; nothing where there is no drafter.
std::vector<Move> movesWithoutDrafter(const Trial& trial);

// Moves that serve both ends.

void addTextOnly(std::vector<Move>& moves, const Trial& trial);
void addSequences(std::vector<Move>& moves, const Trial& trial, int sequences);
void addTensorParallel(std::vector<Move>& moves, const Trial& trial, int ranks);
/// Each known checkpoint of the same model whose weights have at most `mostBits`.
void addCheckpoints(std::vector<Move>& moves, const Trial& trial, const Catalog& catalog, int mostBits);

}  // namespace headcheck
