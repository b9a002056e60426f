#include "ui/content/matrix_content.h"

#include <algorithm>

#include "app/catalog/model.h"
#include "ui/content/wording.h"

namespace headcheck::ui {
namespace {

// vLLM's reason, cut to what fits in a cell.
QString shortReason(const std::string& reason, const LayerKind& kind) {
    const std::pair<const char*, QString> shortForms[] = {{"head_size", QString("head size %1").arg(kind.headSize)},
                                                          {"partial multimodal", "image attention"},
                                                          {"mm_prefix", "image attention"},
                                                          {"non-causal", "non-causal"},
                                                          {"kv_cache_dtype", "cache type"},
                                                          {"block_size", "block size"},
                                                          {"sliding window", "window"},
                                                          {"non-MLA", "for MLA only"},
                                                          {"non-sparse", "for sparse only"},
                                                          {"ImportError", "not installed"}};
    for (const auto& [start, words] : shortForms) {
        if (reason.starts_with(start)) {
            return words;
        }
    }
    return qtText(reason).remove(" not supported");
}

QString chooserText(const LayerVerdict& row) {
    switch (row.chooser) {
    case Chooser::Operator:
        return "forced by you";
    case Chooser::Model:
        return "set for this model";
    case Chooser::Target:
        return "inherited";
    case Chooser::Automatic:
        break;
    }
    return "vLLM's choice";
}

GridCell matrixCell(const LayerVerdict& row, const Cell& cell) {
    const bool used = cell.backend == row.backend || cell.backend == row.forced;
    const QString backend = qtText(cell.backend);
    const QString layers = qtText(row.kind.description());
    GridCell shown{.look = used ? GridCell::Look::Solid : GridCell::Look::Wash};
    if (cell.state == CellState::Accepts) {
        shown.tone = Tone::Good;
        shown.title = used ? "Chosen" : "Accepts";
        shown.explanation = QString("%1 accepts %2.").arg(backend, layers);
        if (used) {
            shown.detail = chooserText(row);
            shown.detail += row.flashAttnVersion > 0 ? QString(", FA%1").arg(row.flashAttnVersion) : "";
            shown.explanation = QString("%1 runs %2: %3.").arg(backend, layers, shown.detail);
        }
    } else if (cell.state == CellState::FailsLater) {
        shown.tone = used ? Tone::Bad : Tone::Warning;
        shown.title = "Fails later";
        shown.detail = used ? chooserText(row) : "accepts at first";
        shown.explanation = QString("%1 accepts %2, and fails later: %3").arg(backend, layers, qtText(cell.laterError));
    } else {
        QStringList reasons;
        for (const std::string& reason : cell.reasons) {
            reasons << shortReason(reason, row.kind);
        }
        reasons.removeDuplicates();
        shown.tone = used || cell.state == CellState::Refuses ? Tone::Bad : Tone::Neutral;
        shown.title = "Refuses";
        if (const qsizetype room = used ? 2 : 3; reasons.size() > room) {
            reasons = reasons.mid(0, room - 1) << QString("and %1 more").arg(reasons.size() - room + 1);
        }
        shown.detail = reasons.join('\n') + (used ? "\n" + chooserText(row) : "");
        shown.explanation = QString("%1 refuses %2: “%3”.").arg(backend, layers, joined(cell.reasons, "”, “"));
    }
    shown.mark = markOf(shown.tone);
    return shown;
}

QString needsText(const LayerKind& kind) {
    QStringList needs{QString("head %1").arg(kind.headSize)};
    const std::pair<bool, QString> extras[] = {{kind.window > 0, "window " + wholeNumber(kind.window)},
                                               {kind.nonCausal, "non\u2011causal"},
                                               {kind.imageAttention, "images"},
                                               {kind.sparse, "sparse"},
                                               {kind.sinks, "sinks"}};
    for (const auto& [needed, name] : extras) {
        if (needed) {
            needs << name;
        }
    }
    return needs.join(", ").replace("window ", "window\u00A0");
}

// `layers` is the least length: the last layers of a hybrid model may have no attention, and so no kind.
LayerStrip::Group stripGroup(const Verdict& verdict, bool drafter, int layers) {
    LayerStrip::Group group;
    QStringList kinds;
    bool windows = false;
    const auto growTo = [&group](int size) {
        while (std::ssize(group.layers) < size) {
            group.layers.push_back({.hint = QString("Layer %1: no attention backend").arg(group.layers.size())});
        }
    };
    growTo(layers);
    for (const LayerVerdict& row : verdict.layers) {
        if (row.kind.drafter != drafter) {
            continue;
        }
        const Cell* cell = row.cell(row.backend);
        const bool runs = !row.backend.empty() && (cell == nullptr || cell->state == CellState::Accepts);
        const QString type = qtText(row.kind.key).section('.', 1);
        kinds << QString("%1 %2").arg(row.kind.count()).arg(type);
        for (const int layer : row.kind.layers) {
            growTo(layer + 1);
            windows = windows || row.kind.window > 0;
            const QString state = runs ? "Runs on " + qtText(row.backend) : QString("Does not run");
            group.layers[layer] = {runs ? Tone::Good : Tone::Bad, row.kind.window == 0,
                                   QString("Layer %1, %2: %3\n%4").arg(layer).arg(type, needsText(row.kind), state)};
        }
    }
    group.title = drafter ? "Drafter" : counted(std::ssize(group.layers), "layer");
    if (const auto others = std::ranges::count(group.layers, Tone::Neutral, &LayerStrip::Layer::tone); others > 0) {
        kinds << QString("%1 that need no attention backend (grey)").arg(others);
    }
    if (!drafter && kinds.size() > 1) {
        group.detail = kinds.join(", ") + (windows ? "; a tall bar sees the whole context" : "");
    }
    return group;
}

}  // namespace

LayerStrip stripOf(const Check& check) {
    LayerStrip strip;
    const auto& model = check.deployment.model;
    const int layers = model && !check.verdict.layers.empty() ? static_cast<int>(model->spec.layers.size()) : 0;
    for (const bool drafter : {false, true}) {
        if (LayerStrip::Group group = stripGroup(check.verdict, drafter, drafter ? 0 : layers); !group.layers.empty()) {
            strip.groups.push_back(std::move(group));
        }
    }
    return strip;
}

std::vector<std::string> foldedBackends(const Verdict& verdict) {
    std::vector<std::string> folded;
    if (verdict.layers.empty()) {
        return folded;
    }
    for (const Cell& column : verdict.layers.front().cells) {
        if (std::ranges::all_of(verdict.layers, [&](const LayerVerdict& row) {
                const Cell* cell = row.cell(column.backend);
                return row.forced != column.backend && (cell == nullptr || cell->state == CellState::Inapplicable);
            })) {
            folded.push_back(column.backend);
        }
    }
    return folded;
}

Grid matrixOf(const Verdict& verdict, bool withFolded) {
    Grid grid;
    grid.padding = 12;
    grid.narrowest = 80;
    if (verdict.layers.empty()) {
        return grid;
    }
    const std::vector<std::string> folded = foldedBackends(verdict);
    std::vector<std::string> backends;
    for (const Cell& cell : verdict.layers.front().cells) {
        if (std::ranges::find(folded, cell.backend) == folded.end()) {
            backends.push_back(cell.backend);
        }
    }
    if (withFolded) {
        backends.insert(backends.end(), folded.begin(), folded.end());
    }
    grid.rows.push_back({rowHeading({})});
    for (const std::string& backend : backends) {
        grid.rows.back().push_back(columnHeading(qtText(backend)));
    }
    for (const LayerVerdict& row : verdict.layers) {
        grid.rows.push_back(
            {rowHeading(QString("%1 × %2").arg(kindTitle(row.kind.key)).arg(row.kind.count()), needsText(row.kind))});
        for (const std::string& backend : backends) {
            const Cell* cell = row.cell(backend);
            grid.rows.back().push_back(cell != nullptr ? matrixCell(row, *cell) : GridCell{});
        }
    }
    return grid;
}

}  // namespace headcheck::ui
