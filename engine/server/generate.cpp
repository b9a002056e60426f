#include <fmt/format.h>

#include <algorithm>

#include "engine/draft/acceptance_tally.h"
#include "engine/measure/statistics.h"
#include "engine/server/inspection.h"
#include "engine/server/prompts.h"
#include "engine/server/run_info.h"
#include "engine/server/session.h"
#include "engine/server/tasks.h"
#include "engine/server/transcript.h"
#include "engine/support/error.h"

namespace headcheck {
namespace {

constexpr int kDefaultNewTokens = 64;
constexpr int kDefaultCpuSliceNewTokens = 8;
constexpr int kGpuChunk = 4096;
constexpr int kCpuChunk = 256;
constexpr int kSmallestChunk = 128;

/// The timed part of a run.
class Generation {
public:
    Generation(Session& session, const RunRequest& request, std::vector<Transcript> transcripts,
               const RunChannel& channel)
        : session_(session),
          request_(request),
          channel_(channel),
          transcripts_(std::move(transcripts)),
          stepRows_(session.workspace().shape().stepRows),
          tally_(stepRows_ - 1) {}

    void run(int newTokens) {
        for (int sequence = 0; sequence < std::ssize(transcripts_); ++sequence) {
            const StepOutcome outcome = session_.prefill(sequence);
            prefillMs_ += outcome.targetMs;
            record(sequence, outcome.emitted.front(), 0);
        }
        session_.beginSteps(newTokens - 1);
        while (!std::ranges::all_of(transcripts_, &Transcript::finished)) {
            step();
            channel_.report(
                Progress{"Writing", static_cast<double>(transcripts_.front().result().tokens.size()) / newTokens});
        }
        session_.freeze();
        // The speed-up of drafting is against plain decoding at the same context.
        const int plainSteps = !session_.hasDrafter() ? 0 : session_.workspace().ranks().onGpu() ? 9 : 3;
        for (int index = 0; index < plainSteps; ++index) {
            addTime(Phase::Decode, decodeMs_, session_.decode().targetMs, 1);
        }
    }

    void summarize(RunResult& result, bool acceptanceIsReal) const {
        for (std::size_t sequence = 0; sequence < transcripts_.size(); ++sequence) {
            result.sequences.push_back(transcripts_[sequence].result());
            result.sequences.back().promptTokens = session_.prompts()[sequence].ids;
        }
        result.timing = {prefillMs_, medianOf(decodeMs_), medianOf(draftMs_), medianOf(verifyMs_)};
        if (verifyMs_.empty()) {
            return;
        }
        DraftGain gain{.breakEvenLength = (*result.timing.draftMs + *result.timing.verifyMs) / *result.timing.decodeMs};
        if (acceptanceIsReal) {
            result.acceptance = tally_.summary();
            gain.speedUp = result.acceptance->meanLength / gain.breakEvenLength;
        } else if (request_.assumedAcceptance > 0) {
            gain.speedUp = std::min<double>(request_.assumedAcceptance, stepRows_) / gain.breakEvenLength;
            gain.assumed = true;
        }
        result.speculation = gain;
    }

private:
    void addTime(Phase phase, std::vector<double>& times, double ms, int rows) {
        channel_.report(StepTime{phase, static_cast<int>(times.size()), ms,
                                 rows * static_cast<int>(transcripts_.size()), std::ranges::max(session_.lengths())});
        times.push_back(ms);
    }

    void step() {
        const StepOutcome outcome = session_.hasDrafter() ? session_.round() : session_.decode();
        if (session_.hasDrafter()) {
            addTime(Phase::Draft, draftMs_, outcome.drafterMs, stepRows_);
            addTime(Phase::Verify, verifyMs_, outcome.targetMs, stepRows_);
        } else {
            addTime(Phase::Decode, decodeMs_, outcome.targetMs, 1);
        }
        for (int sequence = 0; sequence < std::ssize(transcripts_); ++sequence) {
            if (!transcripts_[sequence].finished()) {
                tally_.add(static_cast<int>(outcome.emitted[sequence].size()) - 1);
                record(sequence, outcome.emitted[sequence], sequence * stepRows_);
            }
        }
    }

    void record(int sequence, const Emitted& emitted, int firstRow) {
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

    Session& session_;
    const RunRequest& request_;
    const RunChannel& channel_;
    std::vector<Transcript> transcripts_;
    int stepRows_;
    AcceptanceTally tally_;
    double prefillMs_ = 0;
    std::vector<double> decodeMs_;
    std::vector<double> draftMs_;
    std::vector<double> verifyMs_;
};

/// A tokenizer that cannot be read stops only a run that needs it.
const TextFormat* usableTextFormat(ModelStore& store, const RunRequest& request, ChosenModels& models) {
    try {
        return store.textFormat(models.target);
    } catch (const InputError& error) {
        if (needsTokenizer(request)) {
            throw;
        }
        models.notes.push_back(fmt::format("There is no text: {}", error.what()));
        return nullptr;
    }
}

BatchShape batchShapeOf(const RunRequest& request, const ChosenModels& models, const PromptBatch& prompts, bool onGpu) {
    int drafts = 0;
    if (models.drafter) {
        drafts = request.draftTokens > 0 ? request.draftTokens : trainedDraftTokens(*models.drafter->spec.drafter);
    }
    // A drafter's taps add a third to the activations, so its chunks are halved to keep within 1.5 GB.
    const int usualChunk = !onGpu ? kCpuChunk : models.drafter ? kGpuChunk / 2 : kGpuChunk;
    const int chunk = request.prefillChunk > 0 ? request.prefillChunk : usualChunk;
    return {.sequences = static_cast<int>(prompts.sequences.size()),
            .capacity = prompts.longest() + (request.newTokens > 0 ? request.newTokens : kDefaultNewTokens) + drafts,
            .chunk = std::max(std::min(chunk, prompts.longest()), prompts.longestImage()),
            .stepRows = drafts + 1,
            .fp8Cache = request.fp8Cache};
}

}  // namespace

RunResult generate(ModelStore& store, const RunRequest& request, const RunChannel& channel) {
    const WallClock loading;
    ChosenModels models = chooseModels(request);
    const std::string unsupported = whyUnsupported(models.target.spec);
    if (request.attentionOnly || (!unsupported.empty() && request.slicing == Slicing::Always)) {
        return timeAttentionAlone(store, request, models.target, channel);
    }
    if (!unsupported.empty()) {
        throw RunFailure(RunError{ErrorKind::Refused, fmt::format("The engine cannot run this model: {}.", unsupported),
                                  "Its attention layers can still be timed alone.", true});
    }

    const bool onGpu = store.devices().first(request).facts().kind == kernels::DeviceKind::Cuda;
    const TextFormat* text = usableTextFormat(store, request, models);
    const PromptBatch prompts = makePrompts(request, models.target, text, onGpu);
    const BatchShape shape = batchShapeOf(request, models, prompts, onGpu);
    const LoadedModels loaded =
        store.load(request, models, shape, std::max(kSmallestChunk, prompts.longestImage()), channel);
    Session session(loaded, request, prompts.sequences, channel);
    RunResult result{.info = describeRun(request, models, loaded, prompts)};
    result.info.backends = session.backends();
    result.info.loadSeconds = loading.ms() / 1000;
    channel.report(result.info);

    const std::string work = fmt::format("{} {} {} {}", prompts.sequences.front().length(), request.attention,
                                         request.fp8Cache, loaded.drafter != nullptr);
    if (onGpu && !store.isWarm(work)) {
        channel.report(Progress{"Warming up"});
        session.queuePhase(Phase::Prefill, nullptr);
        loaded.ranks->synchronize();
    }
    const bool wholeModel = !loaded.target->plan.sliced && loaded.ranks->size() == loaded.ranks->world();
    const int defaultTokens = loaded.target->plan.sliced && !onGpu ? kDefaultCpuSliceNewTokens : kDefaultNewTokens;
    const int newTokens = request.newTokens > 0 ? request.newTokens : defaultTokens;
    std::vector<Transcript> transcripts;
    transcripts.reserve(prompts.stops.size());
    for (const bool stops : prompts.stops) {
        transcripts.emplace_back(wholeModel ? text : nullptr, stops, newTokens);
    }
    Generation generation(session, request, std::move(transcripts), channel);
    generation.run(newTokens);
    generation.summarize(result,
                         wholeModel && !models.target.synthetic() && models.drafter && !models.drafter->synthetic());
    inspect(session, loaded, request.measure, channel, result);
    return result;
}

}  // namespace headcheck
