#pragma once

#include <vector>

#include "engine/draft/acceptance_tally.h"
#include "engine/server/session.h"
#include "engine/server/transcript.h"

namespace headcheck {

/// The timed part of a run.
class Generation {
public:
    Generation(Session& session, const RunRequest& request, std::vector<Transcript> transcripts,
               const RunChannel& channel);

    void run(int newTokens);
    void summarize(RunResult& result, bool acceptanceIsReal) const;

private:
    void addTime(Phase phase, std::vector<double>& times, double ms, int rows);
    StepOutcome timeDecode();
    StepOutcome timeRound();
    void step();
    void record(int sequence, const Emitted& emitted, int firstRow);
    DraftGain gain() const;

    Session& session_;
    const RunRequest& request_;
    const RunChannel& channel_;
    std::vector<Transcript> transcripts_;
    int stepRows_;
    AcceptanceTally tally_;
    std::vector<std::vector<int>> drafts_;
    double prefillMs_ = 0;
    /// With a drafter, entry i is the plain step that followed round i, so that both met the same load on the machine.
    std::vector<double> decodeMs_;
    std::vector<double> draftMs_;
    std::vector<double> verifyMs_;
};

}  // namespace headcheck
