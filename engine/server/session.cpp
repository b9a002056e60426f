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
      // cuDNN takes no ragged batch.
      chunks_(cutIntoChunks(prompts_, models.fit.shape.chunk,
                            request.attention == "cudnn" ? 1 : models.fit.shape.sequences)),
      workspace_(*models.ranks, models.target->plan, models.drafter ? &models.drafter->plan : nullptr, models.fit.shape,
                 Arena::Mode::Allocate),
      target_(*models.target, workspace_, deviceSampling(request.sampling), backendNamed(request.attention),
              models.drafter ? models.drafter->plan.model.drafter->taps : std::vector<int>{}),
      lengths_(prompts_.size()),
      anchors_(prompts_.size()),
      verifyWatch_(device().stopwatch()) {
    workspace_.checkCancelled = [&channel] { channel.checkCancelled(); };
    if (models.drafter) {
        const DrafterParts parts{
            *models.drafter, *models.target, workspace_, deviceSampling(request.sampling),
            backendNamed(request.drafterAttention.empty() ? request.attention : request.drafterAttention)};
        drafter_ = models.drafter->plan.isAssistant() ? makeAssistantDrafter(parts) : makeDflashDrafter(parts);
    }
}

std::vector<KindBackend> Session::backends() const {
    std::vector<KindBackend> backends;
    addBackends(backends, target_.decoder(), target_.stepPass(workspace_.shape().stepRows));
    if (drafter_) {
        addBackends(backends, drafter_->decoder(), drafter_->draftPass());
    }
    return backends;
}

std::unique_ptr<LapTimer> Session::sliceTimer() const {
    return target_.decoder().plan().sliced ? std::make_unique<LapTimer>(device(), LapTimer::Detail::Layers) : nullptr;
}

void Session::queueChunk(const Chunk& chunk) {
    const Pass pass = target_.queueChunk(chunk);
    if (drafter_) {
        drafter_->queueContext(pass);
    }
}

StepOutcome Session::prefill(int index) {
    const Chunk& chunk = chunks_[index];
    const std::unique_ptr<LapTimer> laps = sliceTimer();
    const WallClock clock;
    workspace_.observe(laps.get(), [&] { queueChunk(chunk); });
    workspace_.ranks().synchronize();
    StepOutcome outcome{.targetMs = laps ? laps->wholeModelMs() : clock.ms()};
    const std::vector<std::int32_t> anchors = target_.readAnchors();
    StepTime time{Phase::Prefill, index, outcome.targetMs};
    for (const PromptPiece& piece : chunk) {
        time.rows += piece.end - piece.start;
        time.context = std::max(time.context, piece.end);
        if (piece.endsPrompt()) {
            lengths_[piece.sequence] = piece.end;
            anchors_[piece.sequence] = anchors[piece.sequence];
            outcome.emitted.push_back({anchors[piece.sequence]});
        }
    }
    channel_->report(time);
    channel_->report(Progress{"Reading the prompt", (index + 1) / static_cast<double>(chunks_.size())});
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
    decode_ = capture([this] { target_.queueStep(1, !drafter_); });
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
    return {.emitted = drafter_ ? target_.readStep(1) : finishStep(1),
            .targetMs = decode_.laps ? decode_.laps->wholeModelMs() : clock.ms()};
}

void Session::letCallerSeeDrafts() {
    const BatchShape& shape = workspace_.shape();
    if (channel_->draftLogits) {
        channel_->draftLogits(device().readFloats(drafter_->logits()));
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

std::vector<std::int32_t> Session::readDrafts() {
    return device().readInts(workspace_.rank().activations.tokens.sliceColumns(1, workspace_.shape().stepRows - 1));
}

std::vector<float> Session::readLogits(int row) const {
    return device().readFloats(target_.decoder().logits(0, row + 1).sliceRows(row, 1));
}

void Session::queuePhase(Phase phase, PassObserver* observer) {
    const int rows = workspace_.shape().stepRows;
    workspace_.observe(observer, [&] {
        switch (phase) {
        case Phase::Prefill:
            queueChunk(chunks_.front());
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
    for (const Chunk& chunk : cutIntoChunks({&prompt, 1}, workspace_.shape().chunk, 1, sequence)) {
        channel_->checkCancelled();
        workspace_.observe(&probe, [&] { queueChunk(chunk); });
    }
    throw RunFailure(ErrorKind::NotFinite,
                     "NaN or infinity first appears after the last layer, in the final norm or the head.",
                     "Those weights may be damaged; check the files against their source.");
}

}  // namespace headcheck
