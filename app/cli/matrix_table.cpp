#include "app/cli/matrix_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/support/text.h"

namespace headcheck {
namespace {

using MatrixRows = std::vector<std::vector<Span>>;

std::string briefly(const std::string& reason) {
    if (containsText(reason, "multimodal") || containsText(reason, "mm_prefix")) {
        return "image attention";
    }
    std::string text = replaceAll(replaceAll(reason, " not supported", ""), "_", " ");
    return text == "non-causal attention" ? "non-causal" : text == "kv cache dtype" ? "cache type" : text;
}

std::string noteNumber(std::vector<std::string>& notes, const std::string& text) {
    if (std::ranges::find(notes, text) == notes.end()) {
        notes.push_back(text);
    }
    return fmt::format("[{}]", std::ranges::find(notes, text) - notes.begin() + 1);
}

/// One reason to a line. One that is longer than `longest` becomes a note.
std::vector<Span> matrixCell(const LayerVerdict& row, const Cell& cell, std::vector<std::string>& notes,
                             std::size_t longest) {
    const bool chosen = cell.backend == row.backend;
    if (cell.state == CellState::FailsLater) {
        const std::string note = cell.laterError.empty() ? "" : " " + noteNumber(notes, cell.laterError);
        return {{(chosen ? "✗ fails later" : "! fails later") + note, chosen ? Style::Bad : Style::Warning}};
    }
    if (cell.state == CellState::Accepts) {
        const std::string version = row.flashAttnVersion > 0 ? fmt::format(" (FA{})", row.flashAttnVersion) : "";
        return {chosen ? Span{"● chosen" + version, Style::Good} : Span{"✓ accepts"}};
    }
    const bool forced = cell.backend == row.forced;
    std::vector<Span> lines = {{forced ? "✗ forced: " : "✗ ", forced || row.backend.empty() ? Style::Bad : Style::Dim}};
    std::set<std::string> said;
    for (const std::string& reason : cell.reasons) {
        if (!said.insert(briefly(reason)).second) {
            continue;
        }
        if (longest > 0 && said.size() > 1) {
            lines.push_back({"  ", lines.front().style});
        }
        lines.back().text += briefly(reason).size() <= longest ? briefly(reason) : noteNumber(notes, reason);
    }
    return lines;
}

MatrixRows matrixHeadings(const Verdict& verdict) {
    MatrixRows rows(3, {Span{}});
    for (const LayerVerdict& row : verdict.layers) {
        const LayerKind& kind = row.kind;
        const std::string name = kind.mla ? "MLA" : kind.key.substr(kind.key.find('.') + 1);
        rows[0].push_back({fmt::format("{}{} {}", kind.drafter ? "drafter: " : "", kind.count(), name), Style::Bold});
        rows[1].push_back({fmt::format("head {}", kind.headSize), Style::Dim});
        rows[2].push_back({kind.nonCausal    ? "non-causal"
                           : kind.window > 0 ? "window " + withThousands(kind.window)
                                             : "causal",
                           Style::Dim});
    }
    return rows;
}

MatrixRows matrixRows(const Verdict& verdict, bool withInapplicable, std::vector<std::string>& notes,
                      std::size_t longest) {
    MatrixRows rows = matrixHeadings(verdict);
    for (const Cell& first : verdict.layers.front().cells) {
        const bool matters = std::ranges::any_of(verdict.layers, [&](const LayerVerdict& row) {
            const Cell* cell = row.cell(first.backend);
            return row.forced == first.backend || (cell != nullptr && cell->state != CellState::Inapplicable);
        });
        if (!matters && !withInapplicable) {
            continue;
        }
        const std::size_t top = rows.size();
        const std::vector<Span> blank(verdict.layers.size() + 1);
        rows.push_back(blank);
        rows[top][0] = {first.backend};
        for (std::size_t column = 0; column < verdict.layers.size(); ++column) {
            const LayerVerdict& row = verdict.layers[column];
            const Cell* cell = row.cell(first.backend);
            const std::vector<Span> lines =
                cell != nullptr ? matrixCell(row, *cell, notes, longest) : std::vector<Span>();
            rows.resize(std::max(rows.size(), top + lines.size()), blank);
            for (std::size_t line = 0; line < lines.size(); ++line) {
                rows[top + line][column + 1] = lines[line];
            }
        }
    }
    return rows;
}

}  // namespace

void writeMatrix(Page& page, const Verdict& verdict, bool withInapplicable) {
    constexpr std::size_t kLongestInCell = 20;
    constexpr std::size_t kIndent = 2;
    std::vector<std::string> notes;
    MatrixRows rows = matrixRows(verdict, withInapplicable, notes, kLongestInCell);
    if (kIndent + Page::widthOf(rows) > page.width()) {
        notes.clear();
        rows = matrixRows(verdict, withInapplicable, notes, 0);
    }
    page.table(rows, kIndent);
    for (std::size_t index = 0; index < notes.size(); ++index) {
        page.paragraph({{fmt::format("[{}] {}", index + 1, notes[index]), Style::Dim}}, kIndent, 4);
    }
}

}  // namespace headcheck
