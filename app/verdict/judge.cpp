#include "app/verdict/judge.h"

#include <fmt/format.h>

#include "app/verdict/known_failures.h"
#include "app/verdict/memory.h"
#include "app/verdict/stages/stages.h"

namespace headcheck {
namespace {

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
