#include "ui/kit/hanging_layout.h"

#include <QTextBlock>
#include <algorithm>

namespace headcheck::ui {
namespace {

constexpr qsizetype kHangingColumns = 2;

// How many of the letters go on a line of `columns`: up to a space, or else a slash, comma or colon.
qsizetype lettersOnALine(QStringView rest, qsizetype columns, qsizetype blanks) {
    if (rest.size() <= columns) {
        return columns;
    }
    const qsizetype space = rest.first(columns + 1).lastIndexOf(' ');
    const qsizetype nextSpace = rest.indexOf(' ', space + 1);
    if (space > blanks && (nextSpace < 0 ? rest.size() : nextSpace) - space <= columns - kHangingColumns - blanks) {
        return space;
    }
    const QStringView line = rest.first(columns);
    const qsizetype joint = std::max({space - 1, line.lastIndexOf('/'), line.lastIndexOf(','), line.lastIndexOf(':')});
    return joint > columns / 3 ? joint + 1 : columns;
}

}  // namespace

// Qt lays a block out when this is first asked of it, and offers no other place to step in.
QRectF HangingLayout::blockBoundingRect(const QTextBlock& block) const {
    const QRectF plain = QPlainTextDocumentLayout::blockBoundingRect(block);
    QTextLayout* layout = block.isValid() ? block.layout() : nullptr;
    if (layout == nullptr || layout->lineCount() < 2 || layout->lineAt(1).x() > layout->lineAt(0).x()) {
        return plain;
    }
    const double letter = QFontMetricsF(document()->defaultFont()).horizontalAdvance('0');
    const double left = layout->lineAt(0).x();
    const auto columns = static_cast<qsizetype>(layout->lineAt(0).width() / letter);
    if (columns < 16) {
        return plain;
    }
    const QString text = block.text();
    const qsizetype blanks = std::ranges::find_if_not(text, [](QChar one) { return one == ' '; }) - text.begin();
    const qsizetype hanging = std::min(blanks + kHangingColumns, columns / 3);
    double y = 0;
    layout->beginLayout();
    for (QTextLine line = layout->createLine(); line.isValid(); line = layout->createLine()) {
        const bool first = line.lineNumber() == 0;
        const qsizetype indent = first ? 0 : hanging;
        const qsizetype letters =
            lettersOnALine(QStringView(text).sliced(line.textStart()), columns - indent, first ? blanks : 0);
        line.setLeadingIncluded(true);
        line.setLineWidth((static_cast<double>(letters) + 0.5) * letter);
        line.setPosition({left + static_cast<double>(indent) * letter, y});
        y += line.height();
    }
    layout->endLayout();
    if (block.lineCount() != layout->lineCount()) {
        QTextBlock(block).setLineCount(layout->lineCount());
        // Queued, since the editor answers by asking for blocks.
        auto* self = const_cast<HangingLayout*>(this);
        QMetaObject::invokeMethod(
            self, [self] { emit self->documentSizeChanged(self->documentSize()); }, Qt::QueuedConnection);
    }
    return QPlainTextDocumentLayout::blockBoundingRect(block);
}

}  // namespace headcheck::ui
