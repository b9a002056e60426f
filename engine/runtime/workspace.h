#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "engine/runtime/activations.h"
#include "engine/runtime/kv_cache.h"
#include "engine/runtime/pass_observer.h"
#include "engine/runtime/ranks.h"

namespace headcheck {

/// The sequences of a batch, in device memory, so that a step needs nothing from the host.
struct SequenceState {
    kernels::Tensor lengths;  ///< Tokens in the cache.
    kernels::Tensor anchors;  ///< The latest token, which is not in the cache yet.
    kernels::Tensor limits;
    kernels::Tensor outcome;  ///< Of a step: each sequence's accepted drafts, then each row's sampled token.
};

/// All that one rank allocates for a run.
struct RankMemory {
    kernels::Device& device;
    Arena workArena;
    Arena cacheArena;
    Activations activations;
    Activations assistant;  ///< Empty without one.
    SequenceState sequences;
    std::vector<KvCache> caches;  ///< The target's, then a DFlash drafter's.
};

/// The memory of a run, and who is watching it.
class Workspace {
public:
    /// `drafter` may be null. With Arena::Mode::Count, only the byte counts may be used.
    Workspace(const Ranks& ranks, const DecoderPlan& target, const DecoderPlan* drafter, const BatchShape& shape,
              Arena::Mode mode);

    const Ranks& ranks() const { return *ranks_; }
    const BatchShape& shape() const { return shape_; }
    RankMemory& rank(int index = 0) { return memory_[index]; }

    /// For one rank.
    std::size_t cacheBytes() const { return memory_.front().cacheArena.bytes(); }
    std::size_t workBytes() const { return memory_.front().workArena.bytes(); }

    /// Calls `queue` for each rank.
    void queue(const WorkLabel& label, const std::function<void(int, RankMemory&)>& queue);

    /// Calls `work` with `observer` following it.
    void observe(PassObserver* observer, const std::function<void()>& work);
    PassObserver* observer() const { return observer_; }

    /// Called before each operation on the CPU, where one pass can take long. It may throw.
    std::function<void()> checkCancelled;

private:
    const Ranks* ranks_;
    BatchShape shape_;
    std::vector<RankMemory> memory_;
    PassObserver* observer_ = nullptr;
};

}  // namespace headcheck
