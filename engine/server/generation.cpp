#include "engine/server/generation.h"

#include <algorithm>

#include "engine/measure/statistics.h"

namespace headcheck {
namespace {

/// Of a round and a plain step. A short run is topped up to the least, for as long as that takes little time.
constexpr std::size_t kLeastPairs = 24;
constexpr std::size_t kMostPairs = 96;
constexpr double kToppingUpMs = 1500;
/// Past this ratio between the ends of its interval, a gain is not worth stating.
constexpr double kWidestGainInterval = 1.25;
/// It keeps a result within one line of the protocol.
constexpr std::size_t kMostReportedDrafts = 200000;

}  // namespace

Generation::Generation(Session& session, const RunRequest& request, std::vector<Transcript> transcripts,
                       const RunChannel& channel)
    : session_(session),
      request_(request),
      channel_(channel),
      transcripts_(std::move(transcripts)),
      stepRows_(session.workspace().shape().stepRows),
      tally_(stepRows_ - 1) {}

void Generation::run(int newTokens) {
    for (int chunk = 0; chunk < std::ssize(session_.chunks()); ++chunk) {
        const StepOutcome outcome = session_.prefill(chunk);
        prefillMs_ += outcome.targetMs;
        for (int row = 0; row < std::ssize(outcome.emitted); ++row) {
            record(session_.chunks()[chunk][row].sequence, outcome.emitted[row], row);
        }
    }
    session_.beginSteps(newTokens - 1);
    while (!std::ranges::all_of(transcripts_, &Transcript::finished)) {
        step();
        channel_.report(
            Progress{"Writing", static_cast<double>(transcripts_.front().result().tokens.size()) / newTokens});
    }
    session_.freeze();
    for (const WallClock clock; !verifyMs_.empty() && decodeMs_.size() < kLeastPairs && clock.ms() < kToppingUpMs;) {
        timeRound();
        timeDecode();
    }
}

void Generation::addTime(Phase phase, std::vector<double>& times, double ms, int rows) {
    channel_.report(StepTime{phase, static_cast<int>(times.size()), ms, rows * static_cast<int>(transcripts_.size()),
                             std::ranges::max(session_.lengths())});
    times.push_back(ms);
}

StepOutcome Generation::timeDecode() {
    StepOutcome outcome = session_.decode();
    addTime(Phase::Decode, decodeMs_, outcome.targetMs, 1);
    return outcome;
}

StepOutcome Generation::timeRound() {
    StepOutcome outcome = session_.round();
    addTime(Phase::Draft, draftMs_, outcome.drafterMs, stepRows_);
    addTime(Phase::Verify, verifyMs_, outcome.targetMs, stepRows_);
    return outcome;
}

void Generation::step() {
    const bool drafts = session_.hasDrafter();
    const StepOutcome outcome = drafts ? timeRound() : timeDecode();
    if (drafts && !transcripts_.front().finished() && drafts_.size() * stepRows_ < kMostReportedDrafts) {
        drafts_.push_back(session_.readDrafts());
    }
    for (int sequence = 0; sequence < std::ssize(transcripts_); ++sequence) {
        if (!transcripts_[sequence].finished()) {
            tally_.add(static_cast<int>(outcome.emitted[sequence].size()) - 1);
            record(sequence, outcome.emitted[sequence], sequence * stepRows_);
        }
    }
    if (drafts && decodeMs_.size() < kMostPairs) {
        timeDecode();
    }
}

void Generation::record(int sequence, const Emitted& emitted, int firstRow) {
    Transcript& transcript = transcripts_[sequence];
    NewTokens added{.sequence = sequence};
    for (int row = 0; row < std::ssize(emitted) && !transcript.finished(); ++row) {
        if (emitted[row] < 0) {
            session_.explainNotFinite(sequence, transcript.result().tokens);
        }
        added.tokens.push_back(transcript.add(emitted[row], row + 1 < std::ssize(emitted)));
        if (request_.logprobs > 0) {
            transcript.addLogprobs(session_.readLogits(firstRow + row), request_.logprobs);
        }
    }
    channel_.report(added);
}

DraftGain Generation::gain() const {
    std::vector<double> ratios(decodeMs_.size());
    for (std::size_t pair = 0; pair < ratios.size(); ++pair) {
        ratios[pair] = (draftMs_[pair] + verifyMs_[pair]) / decodeMs_[pair];
    }
    DraftGain gain{.breakEvenLength = *medianOf(ratios), .noisy = true};
    if (const std::optional<Interval> interval = medianIntervalOf(ratios)) {
        gain.breakEvenLow = interval->low;
        gain.breakEvenHigh = interval->high;
        gain.noisy = interval->high > kWidestGainInterval * interval->low;
    }
    return gain;
}

void Generation::summarize(RunResult& result, bool acceptanceIsReal) const {
    for (std::size_t sequence = 0; sequence < transcripts_.size(); ++sequence) {
        result.sequences.push_back(transcripts_[sequence].result());
        result.sequences.back().promptTokens = session_.prompts()[sequence].ids;
    }
    result.timing = {prefillMs_, medianOf(decodeMs_), medianOf(draftMs_), medianOf(verifyMs_)};
    for (const auto& [phase, times] :
         {std::pair{Phase::Decode, &decodeMs_}, {Phase::Draft, &draftMs_}, {Phase::Verify, &verifyMs_}}) {
        if (!times->empty()) {
            const Interval middle = innerRangeOf(*times, times->size() / 4);
            result.spreads.push_back({phase, static_cast<int>(times->size()), middle.low, middle.high});
        }
    }
    if (verifyMs_.empty()) {
        return;
    }
    result.drafts = drafts_;
    DraftGain& drafting = result.speculation.emplace(gain());
    if (acceptanceIsReal) {
        result.acceptance = tally_.summary();
        drafting.speedUp = result.acceptance->meanLength / drafting.breakEvenLength;
    } else if (request_.assumedAcceptance > 0) {
        drafting.speedUp = std::min<double>(request_.assumedAcceptance, stepRows_) / drafting.breakEvenLength;
        drafting.assumed = true;
    }
}

}  // namespace headcheck
