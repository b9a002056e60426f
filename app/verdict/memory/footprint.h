#pragma once

#include <optional>
#include <string>

#include "app/verdict/deployment.h"
#include "app/verdict/memory_plan.h"

namespace headcheck {

struct Logged;

/// What one GPU holds besides the cache. docs/memory.md gives the logs that the estimates are fitted to.
struct Footprint {
    ByteRange weights;
    ByteRange drafter;
    ByteRange activations;
    ByteRange nonTorch;
    ByteRange graphs;
    bool graphsCounted = true;  ///< Whether vLLM allows for them when it sizes the cache.

    /// All that vLLM takes from the requested memory before the cache gets the rest.
    ByteRange counted() const;
};

/// A pasted log, as it bears on the set-up that it is from and on changed ones.
struct PastedLog {
    std::string error;    ///< Empty once the set-up is changed.
    Footprint predicted;  ///< For the set-up of the log.
    Footprint logged;     ///< The same with the log's figures, where it has them.
    bool hasFigures = false;
    std::optional<double> cacheBytes;  ///< Empty once the set-up is changed.
};

/// Whether vLLM takes all free memory, and sizes the cache after warm-up.
bool hasExtensibleCache(const Deployment& deployment);

/// Whether decode steps run as whole CUDA graphs, as far as the flags say.
bool capturesFullGraphs(const Deployment& deployment);

Footprint estimateFootprint(const Deployment& deployment);

/// An estimate moved by what the log showed it to be off.
Footprint corrected(const Footprint& estimate, const PastedLog& log);

/// `deployment` is the set-up that wrote the log.
PastedLog readPastedLog(const Deployment& deployment, const Logged& logged);

}  // namespace headcheck
