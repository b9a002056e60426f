#include "ui/content/comparison.h"

#include <algorithm>

#include "ui/content/run_content.h"
#include "ui/content/run_plots.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"

namespace headcheck::ui {
namespace {

constexpr const char* kDiffers = "≠  ";

// An object's keys get rows of their own.
void addFlag(std::vector<Trait>& traits, const QString& name, const Json& value) {
    if (!value.is_object()) {
        traits.push_back({name, qtText(value.is_string() ? value.get<std::string>() : dumpJson(value))});
        return;
    }
    for (const auto& entry : value.items()) {
        addFlag(traits, name + "." + qtText(entry.key()), entry.value());
    }
}

void addFigure(std::vector<Trait>& traits, const QString& name, const std::optional<double>& value,
               const QString& unit = {}) {
    if (value) {
        traits.push_back({name, (shortNumber(*value) + " " + unit).trimmed(), value});
    }
}

Trait traitNamed(const std::vector<Trait>& traits, const QString& name) {
    const auto found = std::ranges::find(traits, name, &Trait::name);
    return found != traits.end() ? *found : Trait{name, "–"};
}

GridCell traitCell(const Trait& trait, bool differs) {
    const bool toned = trait.tone != Tone::Neutral;
    return {.title = trait.text,
            .look = differs || toned ? GridCell::Look::Wash : GridCell::Look::Plain,
            .tone = toned ? trait.tone : Tone::Accent,
            .mark = toned ? markOf(trait.tone) : Mark::None,
            .explanation = trait.text};
}

}  // namespace

std::vector<Trait> traitsOf(const Verdict& verdict) {
    std::vector<Trait> traits{{"Outcome", titleOf(verdict.outcome), {}, toneOf(verdict.outcome)}};
    if (const Finding* blocker = verdict.firstBlocker()) {
        traits.push_back({"First blocker", qtText(blocker->title)});
    }
    for (const LayerVerdict& row : verdict.layers) {
        traits.push_back({kindTitle(row.kind.key), row.backend.empty() ? "no backend" : qtText(row.backendLabel())});
    }
    return traits;
}

std::vector<Trait> traitsOf(const Check& check) {
    std::vector<Trait> traits = traitsOf(check.verdict);
    for (const auto& [name, text] : mainFacts(check.deployment)) {
        traits.push_back({name, text});
    }
    for (const auto& flag : check.setup.args.items()) {
        addFlag(traits, "--" + qtText(flag.key()), flag.value());
    }
    for (const auto& [name, value] : check.setup.environment) {
        traits.push_back({qtText(name), qtText(value)});
    }
    for (const auto& [name, version] : check.setup.packages) {
        traits.push_back({qtText(name), qtText(version)});
    }
    if (const auto& plan = check.verdict.memory) {
        addFigure(traits, "Weights on a GPU", plan->weightsBytes / kGib, "GiB");
        addFigure(traits, "Cache on a GPU", std::max(0.0, plan->cacheBytes.likely / kGib), "GiB");
        addFigure(traits, "Requests at once", plan->concurrency);
        traits.push_back({"Longest context", wholeNumber(plan->longestContext), plan->longestContext});
    }
    return traits;
}

std::vector<Trait> traitsOf(const RunRecord& run) {
    const RunInfo& info = run.result.info;
    const Timing timing = run.timing();
    std::vector<Trait> traits{
        {"Engine", "Headcheck's, not vLLM"},
        {"Model", run.model},
        {"Device", qtText(info.asGpu.empty() ? info.device : info.device + " as " + info.asGpu)},
        {"Weights", qtText(info.weights + ", " + info.weightFormat)},
        {"Layers run",
         QString(info.extrapolated ? "%1 of %2, extrapolated" : "%1 of %2").arg(info.layersRun).arg(info.layers)},
        {"Prompt", counted(info.promptTokens, "token")},
        {"Batch", wholeNumber(info.batch)},
        {"Drafter", run.drafts() ? drafterOf(run) : "none"},
        {"Draft length", run.drafts() ? wholeNumber(info.draftTokens) : "no drafter"}};
    addFigure(traits, "Prefill", timing.prefillMs, "ms");
    addFigure(traits, "Decode, median", timing.decodeMs, "ms");
    addFigure(traits, "Draft, median", timing.draftMs, "ms");
    addFigure(traits, "Verify, median", timing.verifyMs, "ms");
    addFigure(traits, "Breaks even at", breakEvenOf(run), "tokens");
    if (run.result.acceptance) {
        addFigure(traits, "Accepted length", run.result.acceptance->meanLength, "tokens");
    }
    for (const KindError& error : run.result.errors) {
        traits.push_back({kindTitle(error.kind), qtText(error.backend) + ", NMSE " + shortNumber(error.nmse)});
    }
    return traits;
}

Grid comparisonOf(const QString& leftName, const std::vector<Trait>& left, const QString& rightName,
                  const std::vector<Trait>& right) {
    QStringList names;
    for (const std::vector<Trait>* side : {&left, &right}) {
        for (const Trait& trait : *side) {
            names << trait.name;
        }
    }
    names.removeDuplicates();
    Grid grid;
    grid.padding = 11;
    grid.rows.push_back({rowHeading({}), columnHeading(leftName), columnHeading(rightName)});
    for (const bool differs : {true, false}) {
        for (const QString& name : names) {
            const Trait first = traitNamed(left, name);
            const Trait second = traitNamed(right, name);
            if ((first.text != second.text) != differs) {
                continue;
            }
            grid.rows.push_back(
                {rowHeading(differs ? kDiffers + name : name), traitCell(first, differs), traitCell(second, differs)});
            if (differs && first.amount.value_or(0) > 0 && second.amount) {
                grid.rows.back().back().title +=
                    QString::asprintf("  (%+.1f%%)", 100 * (*second.amount / *first.amount - 1));
            }
        }
    }
    return grid;
}

int differencesIn(const Grid& comparison) {
    return static_cast<int>(std::ranges::count_if(
        comparison.rows, [](const std::vector<GridCell>& row) { return row.front().title.startsWith(kDiffers); }));
}

PlotData latencyComparisonOf(const RunRecord& left, const RunRecord& right) {
    PlotData plot = latencyPlotOf(left, false);
    plot.note = "Headcheck's engine, not vLLM";
    plot.source = "A: " + provenanceOf(left) + ". B: " + provenanceOf(right);
    plot.guides.clear();
    plot.series.clear();
    for (const auto& [side, run] : {std::pair{"A: ", &left}, std::pair{"B: ", &right}}) {
        for (Series series : latencyPlotOf(*run, false).series) {
            series.name = side + series.name.toLower();
            series.colour = plot.series.size();
            plot.series.push_back(std::move(series));
        }
    }
    return plot;
}

}  // namespace headcheck::ui
