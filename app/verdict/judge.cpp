#include "app/verdict/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "app/catalog/model.h"
#include "app/verdict/known_failures.h"
#include "app/verdict/memory.h"
#include "app/verdict/stages/stages.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// A blocker that rests on a guess is only a doubt.
void softenGuesses(const Deployment& deployment, Verdict& verdict) {
    constexpr std::array<std::string_view, 7> kOfTheFormat = {
        "quantization-mismatch",     "quantization-dtype",          "no-int4-kernel",
        "expert-scales-cut",         "expert-width-without-kernel", "tied-head",
        "cache-type-with-checkpoint"};
    const bool guessedFormat = !deployment.model->note.empty();
    const bool guessedFlags = std::ranges::count(verdict.findings, "release-extrapolated", &Finding::id) > 0;
    for (Finding& finding : verdict.findings) {
        const bool ofFormat = guessedFormat && std::ranges::count(kOfTheFormat, finding.id) > 0;
        const bool ofFlags =
            guessedFlags && (containsText(finding.error, "unrecognized arguments: -") ||
                             containsText(finding.error, "invalid choice") || finding.id == "name-unknown");
        if (finding.severity == Severity::Blocker && (ofFormat || ofFlags)) {
            finding.severity = Severity::Warning;
            finding.leavesUnknown = true;
            finding.explanation +=
                ofFormat ? " The checkpoint's format was guessed from its name: add its config.json to be sure."
                         : " That holds for the recorded release, and may not for yours.";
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
    softenGuesses(deployment, verdict);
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
