#include "ui/content/release_content.h"

#include "app/catalog/release.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"

namespace headcheck::ui {
namespace {

// Equal for two verdicts that an operator would call the same answer.
std::string gistOf(const Verdict& verdict) {
    std::string gist(nameOf(verdict.outcome));
    if (const Finding* blocker = verdict.firstBlocker()) {
        return gist + blocker->id + blocker->layer + joined(blocker->reasons, ",").toStdString();
    }
    for (const LayerVerdict& row : verdict.layers) {
        gist += row.backendLabel();
    }
    return gist;
}

// The headline without the release, which stands beside it.
QString turnText(const Verdict& verdict, const std::string& release) {
    if (const Finding* blocker = verdict.firstBlocker()) {
        return qtText(blocker->title) + (blocker->reasons.empty() ? "" : ": " + joined(blocker->reasons, ", ")) + ".";
    }
    return qtText(verdict.headline).replace("vLLM " + qtText(release) + " starts", "Starts");
}

Verdict verdictOn(const Setup& setup, const Catalog& catalog, const std::vector<Change>& changes) {
    try {
        return check(applyChanges(setup, changes), catalog, WithFixes::No).verdict;
    } catch (const std::exception& error) {
        return {.outcome = Outcome::Unknown, .headline = error.what()};
    }
}

}  // namespace

ReleaseSurvey surveyReleases(const Check& own, const Catalog& catalog, const std::vector<std::string>& gpus) {
    ReleaseSurvey survey{.versions = catalog.releaseVersions(), .gpus = gpus};
    survey.grid.narrowest = 38;
    survey.grid.padding = 10;
    survey.grid.rows.push_back({rowHeading({})});
    for (const std::string& release : survey.versions) {
        survey.grid.rows.back().push_back(columnHeading(qtText(release)));
    }
    for (const std::string& name : gpus) {
        const bool ownGpu = &name == &gpus.front();
        const QString gpu = qtText(Gpu{name}.shortName());
        std::vector<GridCell> row{rowHeading(gpu.section(" Blackwell", 0, 0))};
        Ledger turns;
        std::string before;
        for (const std::string& release : survey.versions) {
            std::vector<Change> changes{Change::setRelease(release)};
            if (!ownGpu) {
                changes.push_back(Change::setGpu(name));
            }
            const Verdict verdict = verdictOn(own.setup, catalog, changes);
            const bool present = ownGpu && release == own.deployment.release->version;
            row.push_back(
                {.look = present ? GridCell::Look::Solid : GridCell::Look::Wash,
                 .tone = toneOf(verdict.outcome),
                 .mark = markOf(verdict.outcome),
                 .explanation = QString("vLLM %1 on the %2. %3").arg(qtText(release), gpu, qtText(verdict.headline))});
            if (const std::string gist = gistOf(verdict); gist != std::exchange(before, gist)) {
                turns.rows.push_back({qtText(release), turnText(verdict, release), {}, toneOf(verdict.outcome)});
            } else {
                turns.rows.back().name = turns.rows.back().name.section(' ', 0, 0) + " to " + qtText(release);
            }
        }
        survey.grid.rows.push_back(std::move(row));
        survey.turns.push_back(std::move(turns));
    }
    return survey;
}

}  // namespace headcheck::ui
