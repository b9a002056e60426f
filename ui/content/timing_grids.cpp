#include "ui/content/timing_grids.h"

#include <QRegularExpression>
#include <algorithm>

#include "engine/protocol/wire.h"
#include "ui/content/run_content.h"
#include "ui/content/wording.h"
#include "ui/kit/plot_data.h"

namespace headcheck::ui {
namespace {

struct TimedCell {
    GridCell row;
    GridCell column;
    GridCell cell;
};

template <typename Value>
void addOnce(std::vector<Value>& list, const Value& value) {
    if (std::ranges::find(list, value) == list.end()) {
        list.push_back(value);
    }
}

GridCell failedCell(const QString& title, Tone tone, const QString& backend, const QString& reasons) {
    constexpr int kMostLetters = 28;
    const QString start = reasons.left(kMostLetters);
    return {.title = title,
            .detail = reasons.size() <= kMostLetters
                          ? reasons
                          : start.left(std::max<qsizetype>(start.lastIndexOf(' '), 12)) + "…",
            .tone = tone,
            .mark = Mark::Cross,
            .explanation = QString("%1 %2: %3").arg(backend, title.toLower(), reasons)};
}

// `user` is who uses this backend, if anyone does.
GridCell timedCell(const BackendResult& result, const QString& user) {
    GridCell cell{.title = result.us ? shortNumber(*result.us) + " µs" : "Runs",
                  .detail = result.nmse ? "NMSE " + shortNumber(*result.nmse) : "",
                  .look = result.chosen ? GridCell::Look::Solid : GridCell::Look::Wash,
                  .tone = Tone::Good,
                  .mark = result.chosen ? Mark::Tick : Mark::None,
                  .explanation = qtText(result.backend) + (result.chosen ? ", which " + user + " uses: " : ": ")};
    cell.explanation += cell.title + " for one layer" + (result.nmse ? ", " + cell.detail + " against fp32." : ".");
    cell.explanation += result.maxAbs ? " The largest error is " + shortNumber(*result.maxAbs) + "." : "";
    if (result.nmse > kErrorTolerance) {
        cell.tone = Tone::Warning;
        cell.mark = Mark::Warning;
        cell.explanation += " That is past the tolerance.";
    }
    return cell;
}

// Rows and columns come in the order of their first cell, and the drafter's rows last.
Grid timingGridOf(const std::vector<TimedCell>& cells) {
    std::vector<GridCell> rows;
    std::vector<GridCell> columns{rowHeading({})};
    for (const TimedCell& cell : cells) {
        addOnce(rows, cell.row);
        addOnce(columns, cell.column);
    }
    std::ranges::stable_partition(rows, [](const GridCell& row) { return !row.title.startsWith("Drafter"); });
    Grid grid;
    grid.narrowest = 86;
    grid.padding = 12;
    grid.rows.push_back(columns);
    for (const GridCell& row : rows) {
        grid.rows.push_back({row});
        grid.rows.back().resize(columns.size(), {.title = "–", .explanation = "Not timed."});
        for (const TimedCell& cell : cells) {
            if (cell.row == row) {
                grid.rows.back()[std::ranges::find(columns, cell.column) - columns.begin()] = cell.cell;
            }
        }
    }
    return grid;
}

Phase phaseOfStep(const std::string& step) {
    return step.starts_with("prefill")  ? Phase::Prefill
           : step.starts_with("decode") ? Phase::Decode
           : step.starts_with("draft")  ? Phase::Draft
                                        : Phase::Verify;
}

// "verify 16 at 8K" for "verify16_8k".
QString stepTitle(const std::string& step) {
    static const QRegularExpression count("(?<=[a-z])(?=\\d)");
    QString title =
        qtText(step).replace(count, " ").replace('_', phaseOfStep(step) == Phase::Prefill ? " of " : " at ");
    return title.endsWith('k') ? title.chopped(1) + 'K' : title;
}

std::vector<Phase> targetPhasesOf(std::vector<Phase> phases) {
    std::ranges::replace(phases, Phase::Draft, Phase::Verify);
    std::ranges::sort(phases);
    phases.erase(std::unique(phases.begin(), phases.end()), phases.end());
    return phases;
}

}  // namespace

std::vector<Phase> comparedPhases(const std::vector<BackendResult>& results) {
    std::vector<Phase> phases;
    std::ranges::transform(results, std::back_inserter(phases), &BackendResult::phase);
    return targetPhasesOf(std::move(phases));
}

Grid backendGridOf(const std::vector<BackendResult>& results, Phase phase) {
    std::vector<TimedCell> cells;
    for (const BackendResult& result : results) {
        if (result.phase == (result.kind.starts_with("drafter") ? Phase::Draft : phase)) {
            const QString backend = qtText(result.backend);
            cells.push_back({rowHeading(kindTitle(result.kind), qtText(nameOf(result.phase))), columnHeading(backend),
                             result.refusals.empty()
                                 ? timedCell(result, "this run")
                                 : failedCell("Refuses", Tone::Neutral, backend, joined(result.refusals, "; "))});
        }
    }
    return timingGridOf(cells);
}

std::vector<Phase> comparedPhases(const KernelTimes& times) {
    std::vector<Phase> phases;
    for (const KernelTime& row : times.rows) {
        phases.push_back(phaseOfStep(row.step));
    }
    return targetPhasesOf(std::move(phases));
}

Grid kernelGridOf(const KernelTimes& times, Phase phase, const Verdict& verdict) {
    std::vector<TimedCell> cells;
    for (const KernelTime& row : times.rows) {
        if (const Phase own = phaseOfStep(row.step); own != phase && own != Phase::Draft) {
            continue;
        }
        const QString backend = qtText(row.backend);
        const LayerVerdict* layer = verdict.layer(row.layer);
        const bool used = !row.ours && layer != nullptr && layer->backend == row.backend;
        GridCell cell =
            row.failure.empty()
                ? timedCell({.backend = row.backend, .chosen = used, .us = row.us, .nmse = row.nmse}, "this set-up")
                : failedCell("Fails", used ? Tone::Bad : Tone::Neutral, backend, qtText(row.failure));
        cell.tone = row.ours && cell.tone == Tone::Good ? Tone::Accent : cell.tone;
        cells.push_back({rowHeading(kindTitle(row.layer), stepTitle(row.step)),
                         columnHeading(backend, row.ours ? "Headcheck" : "vLLM"), cell});
    }
    return timingGridOf(cells);
}

QString provenanceOf(const KernelRecord& record) {
    const QString share =
        record.ranks > 1 ? QString("one of %1 ranks' share of a layer").arg(record.ranks) : "one layer";
    return QStringList{shortDeviceName(record.times.device), share, "random tensors"}.join(" · ");
}

}  // namespace headcheck::ui
