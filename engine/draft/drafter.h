#pragma once

#include <optional>
#include <vector>

#include "engine/draft/drafter_weights.h"
#include "engine/runtime/target.h"

namespace headcheck {

/// The drafter's half of a DFlash round. Every call only queues work.
///
/// Rollback needs no work: the block's keys, and those of rejected rows, lie past the sequence's length, where the next
/// block overwrites them.
class Drafter {
public:
    Drafter(const DrafterModel& model, const TargetModel& target, Workspace& workspace,
            const kernels::Sampling& sampling, std::optional<kernels::AttentionBackend> backend);

    const Decoder& decoder() const { return decoder_; }

    /// The anchor and the masks of every sequence.
    Pass blockPass() const;

    /// Turns the taps of the target's latest pass into context keys and values.
    void queueContext(const Pass& pass);

    /// Leaves the drafts in the tokens, where Target::queueStep expects them.
    void queueDrafts();

private:
    const DrafterModel* model_;
    Workspace* workspace_;
    kernels::Sampling sampling_;
    Decoder decoder_;
    std::vector<kernels::Tensor> tokenOfColumn_;
};

}  // namespace headcheck
