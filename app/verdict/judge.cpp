#include "app/verdict/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "app/catalog/model.h"
#include "app/verdict/guesses.h"
#include "app/verdict/known_failures.h"
#include "app/verdict/memory.h"
#include "app/verdict/stages/stages.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// A release after the last recorded one may have flags and names that the last lacks.
void softenUnknownNames(Verdict& verdict) {
    if (std::ranges::count(verdict.findings, "release-extrapolated", &Finding::id) == 0) {
        return;
    }
    for (Finding& finding : verdict.findings) {
        if (finding.severity == Severity::Blocker &&
            (containsText(finding.error, "unrecognized arguments: -") ||
             containsText(finding.error, "invalid choice") || finding.id == "name-unknown")) {
            finding.severity = Severity::Warning;
            finding.leavesUnknown = true;
            finding.explanation += " That holds for the recorded release, and may not for yours.";
        }
    }
}

/// The checks of the config that hold for every model.
void checkFlagsAlone(const Deployment& deployment, Verdict& verdict) {
    constexpr std::array<std::string_view, 9> kForEveryModel = {"name-unknown",
                                                                "value-out-of-range",
                                                                "too-few-gpus",
                                                                "v1-runner-removed",
                                                                "backend-unknown",
                                                                "backend-given-twice",
                                                                "attention-config-invalid",
                                                                "speculative-config-invalid",
                                                                "lookup-range"};
    Verdict all;
    checkModelConfig(deployment, all);
    if (deployment.speculation) {
        checkDrafterConfig(deployment, *deployment.speculation, all);
    }
    checkEngineConfig(deployment, all);
    const bool budgetGiven =
        !deployment.arg("max-num-batched-tokens").is_null() && !deployment.arg("max-num-seqs").is_null();
    for (Finding& finding : all.findings) {
        if (std::ranges::count(kForEveryModel, finding.id) > 0 ||
            (budgetGiven && finding.id == "budget-below-sequences")) {
            verdict.add(std::move(finding));
        }
    }
}

Verdict followStartUp(const Deployment& deployment) {
    Verdict verdict;
    for (const Finding& finding : deployment.findings) {
        verdict.add(finding);
    }
    if (!deployment.gpu.isNvidia()) {
        verdict.add(
            {.id = "not-modelled",
             .severity = Severity::Warning,
             .title = "The " + deployment.gpu.name + " is not modelled",
             .explanation = "Headcheck knows vLLM on NVIDIA GPUs. On others it has other backends and other checks.",
             .leavesUnknown = true});
        conclude(deployment, verdict);
        return verdict;
    }
    if (deployment.model->likeness == Likeness::Missing) {
        checkFlagsAlone(deployment, verdict);
        softenUnknownNames(verdict);
        conclude(deployment, verdict);
        return verdict;
    }
    noteWhatIsNotModelled(deployment, verdict);
    checkModelConfig(deployment, verdict);
    if (deployment.speculation) {
        checkDrafterConfig(deployment, *deployment.speculation, verdict);
    }
    checkEngineConfig(deployment, verdict);
    buildModel(deployment, verdict);
    judgeMemory(deployment, verdict);
    warmUp(deployment, verdict);
    addKnownFailures(deployment, verdict);
    softenUnknownNames(verdict);
    weighStandIns(deployment, verdict);
    conclude(deployment, verdict);
    return verdict;
}

}  // namespace

Verdict judge(const Deployment& deployment) {
    Verdict verdict = followStartUp(deployment);
    if (!deployment.neighbour) {
        return verdict;
    }
    const Verdict other = followStartUp(*deployment.neighbour);
    const Finding* ours = verdict.firstBlocker();
    const Finding* theirs = other.firstBlocker();
    const bool sameBlocker =
        ours != nullptr && theirs != nullptr && ours->id == theirs->id && ours->reasons == theirs->reasons;
    if (!sameBlocker && (ours != nullptr || theirs != nullptr)) {
        verdict.add({.id = "neighbours-disagree",
                     .severity = Severity::Warning,
                     .stage = Stage::Arguments,
                     .title = "The releases on either side of this build disagree",
                     .explanation = fmt::format("{} {} Your build may do either.", other.headline, verdict.headline),
                     .error = theirs == nullptr ? "" : theirs->error,
                     .leavesUnknown = true});
        conclude(deployment, verdict);
    }
    return verdict;
}

}  // namespace headcheck
