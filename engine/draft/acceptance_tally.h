#pragma once

#include <vector>

#include "engine/protocol/events.h"

namespace headcheck {

/// Counts accepted drafts, one sequence's round at a time.
class AcceptanceTally {
public:
    explicit AcceptanceTally(int draftTokens) : reached_(draftTokens) {}

    void add(int accepted) {
        ++rounds_;
        for (int position = 0; position < accepted; ++position) {
            ++reached_[position];
        }
    }

    /// Nothing before the first round.
    std::optional<Acceptance> summary() const {
        if (rounds_ == 0) {
            return std::nullopt;
        }
        Acceptance acceptance{.meanLength = 1, .rounds = rounds_};
        for (const int count : reached_) {
            acceptance.byPosition.push_back(static_cast<double>(count) / rounds_);
            acceptance.meanLength += acceptance.byPosition.back();
        }
        return acceptance;
    }

private:
    std::vector<int> reached_;
    int rounds_ = 0;
};

}  // namespace headcheck
