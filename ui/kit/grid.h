#pragma once

#include <vector>

#include "ui/kit/drawing.h"
#include "ui/kit/paint.h"

namespace headcheck::ui {

struct GridCell {
    enum class Look { Heading, ColumnHeading, Plain, Wash, Solid };

    QString title;
    QString detail;
    Look look = Look::Wash;
    Tone tone = Tone::Neutral;
    Mark mark = Mark::None;
    /// The long form, for the tool tip and for the line under the grid.
    QString explanation;

    /// Mark, title and detail as one line.
    QString text() const;
    bool operator==(const GridCell&) const = default;
};

GridCell rowHeading(const QString& title, const QString& detail = {});
GridCell columnHeading(const QString& title, const QString& detail = {});

void paintCell(QPainter& painter, const QRectF& box, const GridCell& cell, const Theme& colours);

/// A table of coloured cells. The first row and the first column are its headings.
struct Grid : Drawing {
    std::vector<std::vector<GridCell>> rows;
    /// The least width of a column.
    int narrowest = 104;
    /// Above and below the text of a row, together.
    int padding = 16;

    int rowCount() const { return static_cast<int>(rows.size()); }
    int columnCount() const { return rows.empty() ? 0 : static_cast<int>(rows.front().size()); }
    /// Their sum exceeds `width` where the cells would otherwise be too narrow to read.
    std::vector<int> columnWidths(double width) const;
    std::vector<int> rowHeights(const std::vector<int>& widths) const;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
};

}  // namespace headcheck::ui
