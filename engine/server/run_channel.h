#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/protocol/events.h"
#include "engine/runtime/run_failure.h"

namespace headcheck {

/// How a running request reaches its caller. Every member may be empty.
struct RunChannel {
    std::function<void(const RunEvent&)> send;
    std::function<bool()> cancelled;

    /// The drafter's logits of each round; drafter.h says in which order.
    std::function<void(const std::vector<float>&)> draftLogits;
    /// May replace a sequence's drafts before they are verified. It is told how many new tokens there are so far.
    std::function<void(int sequence, int generated, std::span<std::int32_t> drafts)> editDrafts;

    void checkCancelled() const {
        if (cancelled && cancelled()) {
            throw RunFailure(ErrorKind::Cancelled, "The run was stopped.");
        }
    }

    void report(const RunEvent& event) const {
        checkCancelled();
        if (send) {
            send(event);
        }
    }
};

}  // namespace headcheck
