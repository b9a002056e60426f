#include "engine/server/inspection.h"

#include <algorithm>
#include <array>

#include "engine/measure/attention_probe.h"
#include "engine/measure/cache_probe.h"
#include "engine/measure/finite_probe.h"
#include "engine/measure/hardware_limits.h"

namespace headcheck {
namespace {

Profile profilePhase(Session& session, Phase phase) {
    LapTimer timer(session.device(), LapTimer::Detail::Operations);
    const auto work = [&] { session.queuePhase(phase, &timer); };
    if (phase == Phase::Prefill) {
        work();
        return {phase, timer.operations()};
    }
    // As a graph, or the host's launches would be slower than the small operations that they time.
    const kernels::Graph graph = session.workspace().ranks().capture(work);
    graph();
    if (session.workspace().ranks().onGpu()) {
        graph();
    }
    return {phase, timer.operations()};
}

StepCost costOfPhase(const Session& session, const LoadedModels& models, Phase phase) {
    const BatchShape& shape = session.workspace().shape();
    const int valueBytes = shape.fp8Cache ? 1 : static_cast<int>(kernels::sizeOf(session.device().activationType()));
    const DecoderPlan& plan = models.target->plan;
    const DecoderWeights& weights = models.target->weights.front();
    const int headCopies = plan.shareOf(plan.model.vocabulary).standsFor;
    const int rows = phase == Phase::Decode ? 1 : shape.stepRows;
    const int context = std::ranges::max(session.lengths()) + rows;
    StepCost cost;
    if (phase == Phase::Prefill) {
        // The pieces of a chunk share one reading of the weights.
        for (const Chunk& chunk : session.chunks()) {
            int tokens = 0;
            for (const PromptPiece& piece : chunk) {
                tokens += piece.end - piece.start;
                cost.addAttention(plan, 1, piece.end - piece.start, piece.end, valueBytes);
            }
            cost.addProducts(plan, weights, tokens);
            if (chunk.front().endsPrompt()) {
                cost.addProduct(weights.head, 1, headCopies);
            }
        }
    } else if (phase == Phase::Draft && models.drafter->plan.isAssistant()) {
        const DecoderPlan& own = models.drafter->plan;
        const DrafterWeights& drafter = models.drafter->weights.front();
        for (int draft = 1; draft < rows; ++draft) {
            cost.addProducts(own, drafter.decoder, shape.sequences);
            cost.addAttention(own, shape.sequences, 1, context - rows, valueBytes);
            cost.addProduct(drafter.tapProjection, shape.sequences);
            cost.addProduct(drafter.centroids ? drafter.centroids : drafter.decoder.head, shape.sequences,
                            own.shareOf(own.model.vocabulary).standsFor);
        }
    } else if (phase == Phase::Draft) {
        const DecoderPlan& own = models.drafter->plan;
        const DrafterWeights& drafter = models.drafter->weights.front();
        cost.addProducts(own, drafter.decoder, shape.sequences * rows);
        cost.addAttention(own, shape.sequences, rows, context, valueBytes);
        cost.addProduct(drafter.tapProjection, shape.sequences * rows);
        cost.addProduct(drafter.contextKeysAndValues, shape.sequences * rows);
        cost.addProduct(drafter.decoder.head ? drafter.decoder.head : weights.head, shape.sequences * rows,
                        own.shareOf(own.model.drafter->draftVocabulary).standsFor);
    } else {
        cost.addProducts(plan, weights, shape.sequences * rows);
        cost.addAttention(plan, shape.sequences, rows, context, valueBytes);
        cost.addProduct(weights.head, shape.sequences * rows, headCopies);
    }
    return cost;
}

void addCacheErrors(Session& session, std::vector<KindError>& errors) {
    CacheProbe probe(session.device(), session.chunks().front().front().end);
    session.queuePhase(Phase::Prefill, &probe);
    for (KindError& error : errors) {
        if (const auto found = probe.errors().find(error.kind); found != probe.errors().end()) {
            error.cacheNmse = found->second;
        }
    }
}

}  // namespace

void inspect(Session& session, const LoadedModels& models, const Measurements& wanted, const RunChannel& channel,
             RunResult& result) {
    const std::vector<Phase> phases = session.hasDrafter()
                                          ? std::vector{Phase::Decode, Phase::Draft, Phase::Verify, Phase::Prefill}
                                          : std::vector{Phase::Decode, Phase::Prefill};
    std::vector<BackendResult> probed;
    for (const Phase phase : phases) {
        const auto done = static_cast<double>(std::ranges::find(phases, phase) - phases.begin());
        channel.report(Progress{"Measuring", done / static_cast<double>(phases.size())});
        // The CPU has only one backend, so a second prefill would take long and show nothing new.
        const bool errors = wanted.errors && (models.ranks->onGpu() || phase == Phase::Decode || phase == Phase::Draft);
        if (errors && phase == Phase::Draft) {
            // The target rejects whatever a broken drafter says, so nothing else would show it.
            FiniteProbe finite(session.device());
            session.queuePhase(phase, &finite);
        }
        if (errors || wanted.backends) {
            AttentionProbe probe(session.device(), phase, wanted.backends);
            session.queuePhase(phase, &probe);
            for (const BackendResult& backend : probe.results()) {
                channel.report(probed.emplace_back(backend));
            }
        }
        if (wanted.profile) {
            channel.report(result.profiles.emplace_back(profilePhase(session, phase)));
        }
    }
    result.errors = worstErrors(probed);
    result.backends = std::move(probed);
    if (wanted.errors && session.workspace().shape().fp8Cache) {
        addCacheErrors(session, result.errors);
    }
    if (wanted.limits) {
        DeviceLimits& limits = result.limits.emplace(measureHardwareLimits(session.device(), result.info.weightBytes));
        for (const Phase phase : phases) {
            // A step that beats its limit shows that the rates do not hold for it: its weights stay in the processor's
            // cache, or the machine was busier while the rates were measured.
            const Timing& timing = result.timing;
            const std::optional<double> ms =
                std::array{timing.prefillMs, timing.decodeMs, timing.draftMs, timing.verifyMs}[static_cast<int>(phase)];
            if (const double least = costOfPhase(session, models, phase).leastMs(limits); least <= ms.value_or(least)) {
                limits.phases.push_back({phase, least});
            }
        }
        channel.report(limits);
    }
    models.ranks->synchronize();
}

}  // namespace headcheck
