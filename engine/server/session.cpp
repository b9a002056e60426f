#include "engine/server/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/measure/finite_probe.h"
#include "engine/measure/statistics.h"

namespace headcheck {
namespace {

kernels::Sampling deviceSampling(const Sampling& sampling) {
    return {static_cast<float>(sampling.temperature), sampling.topK, static_cast<float>(sampling.topP), sampling.seed};
}

void addBackends(std::vector<KindBackend>& backends, const Decoder& decoder, const Pass& pass) {
    const DecoderPlan& plan = decoder.plan();
    for (int place = 0; place < std::ssize(plan.layers); ++place) {
        const PlannedLayer& layer = plan.layers[place];
        auto known = std::ranges::find(backends, layer.kind, &KindBackend::kind);
        if (known == backends.end()) {
            const std::string backend(kernels::nameOf(decoder.attentionCall(0, place, pass).backend));
            known = backends.insert(known, {layer.kind, backend, 0, layer.spec.headSize});
        }
        known->layers += layer.standsFor;
    }
}

}  // namespace

std::optional<kernels::AttentionBackend> backendNamed(const std::string& name) {
    const std::optional<kernels::AttentionBackend> backend = kernels::attentionBackendNamed(name);
    if (!backend && name != "auto") {
        throw RunFailure(
            ErrorKind::BadRequest,
            fmt::format("'{}' is not an attention backend: use auto, portable, hopper, cudnn or reference.", name));
    }
    return backend;
}

Session::Session(const LoadedModels& models, const RunRequest& request, std::vector<PromptTokens> prompts,
                 const RunChannel& channel)
    : channel_(&channel),
      prompts_(std::move(prompts)),
      workspace_(*models.ranks, models.target->plan, models.drafter ? &models.drafter->plan : nullptr, models.fit.shape,
                 Arena::Mode::Allocate),
      target_(*models.target, workspace_, deviceSampling(request.sampling), backendNamed(request.attention),
              models.drafter ? models.drafter->plan.model.drafter->taps : std::vector<int>{}),
      lengths_(prompts_.size()),
      anchors_(prompts_.size()),
      verifyWatch_(device().stopwatch()) {
    workspace_.checkCancelled = [&channel] { channel.checkCancelled(); };
    if (models.drafter) {
        drafter_.emplace(*models.drafter, *models.target, workspace_, deviceSampling(request.sampling),
                         backendNamed(request.drafterAttention.empty() ? request.attention : request.drafterAttention));
    }
}

std::vector<KindBackend> Session::backends() const {
    std::vector<KindBackend> backends;
    addBackends(backends, target_.decoder(), target_.stepPass(workspace_.shape().stepRows));
    if (drafter_) {
        addBackends(backends, drafter_->decoder(), drafter_->blockPass());
    }
    return backends;
}

std::unique_ptr<LapTimer> Session::sliceTimer() const {
    return target_.decoder().plan().sliced ? std::make_unique<LapTimer>(device(), LapTimer::Detail::Layers) : nullptr;
}

void Session::queueChunk(int sequence, const PromptTokens& prompt, int start, int end) {
    const Pass pass = target_.queueChunk(sequence, prompt, start, end);
    if (drafter_) {
        drafter_->queueContext(pass);
    }
}

StepOutcome Session::prefill(int sequence) {
    const PromptTokens& prompt = prompts_[sequence];
    const std::unique_ptr<LapTimer> laps = sliceTimer();
    StepOutcome outcome;
    for (int start = 0, end = 0; start < prompt.length(); start = end) {
        end = prompt.chunkEnd(start, workspace_.shape().chunk);
        const WallClock clock;
        workspace_.observe(laps.get(), [&] { queueChunk(sequence, prompt, start, end); });
        workspace_.ranks().synchronize();
        const double ms = laps ? laps->wholeModelMs() : clock.ms();
        outcome.targetMs += ms;
        channel_->report(StepTime{Phase::Prefill, chunks_++, ms, end - start, end});
        channel_->report(Progress{"Reading the prompt", (sequence + static_cast<double>(end) / prompt.length()) /
                                                            static_cast<double>(prompts_.size())});
    }
    lengths_[sequence] = prompt.length();
    anchors_[sequence] = target_.readAnchors()[sequence];
    outcome.emitted = {{anchors_[sequence]}};
    return outcome;
}

void Session::writeState() {
    target_.beginSteps(lengths_, anchors_, limits_);
}

void Session::freeze() {
    limits_ = lengths_;
    writeState();
}

Session::Replay Session::capture(const std::function<void()>& work) {
    Replay replay{.laps = sliceTimer()};
    const auto observed = [this, work, laps = replay.laps.get()] { workspace_.observe(laps, work); };
    replay.graph = workspace_.ranks().capture(observed);
    return replay;
}

void Session::beginSteps(int steps) {
    const int rows = workspace_.shape().stepRows;
    const bool onGpu = workspace_.ranks().onGpu();
    freeze();
    // Kernels load and take their scratch memory at first use, which can happen neither in a graph nor on the clock.
    if (onGpu) {
        queuePhase(Phase::Decode, nullptr);
    }
    if (onGpu && drafter_) {
        queuePhase(Phase::Draft, nullptr);
        queuePhase(Phase::Verify, nullptr);
    }
    decode_ = capture([this] { target_.queueStep(1); });
    if (drafter_) {
        draft_ = capture([this] { drafter_->queueDrafts(); });
        verify_ = capture([this, rows] { target_.queueStep(rows); });
        context_ = capture([this, rows] { drafter_->queueContext(target_.stepPass(rows)); });
    }
    for (const Replay* replay : {&decode_, &draft_, &verify_, &context_}) {
        if (onGpu && replay->graph) {
            replay->graph();
        }
    }
    std::ranges::transform(lengths_, limits_.begin(), [steps](std::int32_t length) { return length + steps; });
    writeState();
    workspace_.ranks().synchronize();
}

std::vector<Emitted> Session::finishStep(int rows) {
    std::vector<Emitted> emitted = target_.readStep(rows);
    for (std::size_t sequence = 0; sequence < emitted.size(); ++sequence) {
        const int kept = std::min(static_cast<int>(emitted[sequence].size()), limits_[sequence] - lengths_[sequence]);
        lengths_[sequence] += kept;
        anchors_[sequence] = kept > 0 ? emitted[sequence][kept - 1] : anchors_[sequence];
    }
    return emitted;
}

/// An idle GPU outruns the host at the start of a launch, and that wait would be multiplied along with the first layer.
/// So a step that adds nothing goes ahead.
void Session::leadIntoSlice() {
    if (decode_.laps && workspace_.ranks().onGpu()) {
        target_.beginSteps(lengths_, anchors_, lengths_);
        decode_.graph();
        writeState();
    }
}

StepOutcome Session::decode() {
    leadIntoSlice();
    const WallClock clock;
    decode_.graph();
    return {.emitted = finishStep(1), .targetMs = decode_.laps ? decode_.laps->wholeModelMs() : clock.ms()};
}

void Session::letCallerSeeDrafts() {
    const BatchShape& shape = workspace_.shape();
    if (channel_->draftLogits) {
        channel_->draftLogits(device().readFloats(drafter_->decoder().logits(0, drafter_->blockPass().rows())));
    }
    if (channel_->editDrafts) {
        const auto tokensOf = [&](RankMemory& memory) {
            return memory.activations.tokens.reshaped(shape.sequences, shape.stepRows);
        };
        std::vector<std::int32_t> tokens = device().readInts(tokensOf(workspace_.rank()));
        for (int sequence = 0; sequence < shape.sequences; ++sequence) {
            channel_->editDrafts(sequence, lengths_[sequence] - prompts_[sequence].length() + 1,
                                 std::span(tokens).subspan(sequence * shape.stepRows + 1, shape.stepRows - 1));
        }
        workspace_.queue({}, [&](int, RankMemory& memory) { memory.device.write(tokensOf(memory), tokens); });
    }
}

StepOutcome Session::round() {
    leadIntoSlice();
    const WallClock clock;
    draft_.graph();
    letCallerSeeDrafts();
    verifyWatch_->start();
    verify_.graph();
    verifyWatch_->stop();
    context_.graph();
    StepOutcome outcome{.emitted = finishStep(workspace_.shape().stepRows)};
    const double roundMs = clock.ms();
    if (verify_.laps) {
        outcome.targetMs = verify_.laps->wholeModelMs();
        outcome.drafterMs = draft_.laps->wholeModelMs() + context_.laps->wholeModelMs();
    } else {
        outcome.targetMs = verifyWatch_->milliseconds();
        outcome.drafterMs = roundMs - outcome.targetMs;
    }
    return outcome;
}

std::vector<float> Session::readLogits(int row) const {
    return device().readFloats(target_.decoder().logits(0, row + 1).sliceRows(row, 1));
}

void Session::queuePhase(Phase phase, PassObserver* observer) {
    const int rows = workspace_.shape().stepRows;
    workspace_.observe(observer, [&] {
        switch (phase) {
        case Phase::Prefill:
            queueChunk(0, prompts_[0], 0, prompts_[0].chunkEnd(0, workspace_.shape().chunk));
            break;
        case Phase::Decode:
            target_.queueStep(1);
            break;
        case Phase::Draft:
            drafter_->queueDrafts();
            break;
        case Phase::Verify:
            target_.queueStep(rows);
            drafter_->queueContext(target_.stepPass(rows));
            break;
        }
    });
}

void Session::explainNotFinite(int sequence, const std::vector<std::int32_t>& newTokens) {
    PromptTokens prompt = prompts_[sequence];
    prompt.ids.insert(prompt.ids.end(), newTokens.begin(), newTokens.end());
    FiniteProbe probe(device());
    for (int start = 0, end = 0; start < prompt.length(); start = end) {
        channel_->checkCancelled();
        end = prompt.chunkEnd(start, workspace_.shape().chunk);
        workspace_.observe(&probe, [&] { queueChunk(sequence, prompt, start, end); });
    }
    throw RunFailure(ErrorKind::NotFinite,
                     "NaN or infinity first appears after the last layer, in the final norm or the head.",
                     "Those weights may be damaged; check the files against their source.");
}

}  // namespace headcheck
