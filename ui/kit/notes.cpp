#include "ui/kit/notes.h"

#include <algorithm>

#include "ui/kit/paint.h"

namespace headcheck::ui {
namespace {

constexpr double kNoteIndent = 24;
constexpr double kCodePadding = 9;

double wrappedHeight(const QString& text, const QFont& font, double width) {
    return lineHeight(font) * wrapText(text, font, width).size();
}

struct LedgerColumns {
    double mark = 0;
    double name = 0;
    double remark = 0;
    double figure = 0;

    LedgerColumns(const Ledger& ledger, double width) {
        for (const Ledger::Row& row : ledger.rows) {
            mark = row.tone ? kNoteIndent : mark;
            name = std::clamp(textWidth(textFont(12, QFont::Medium), row.name), name, width * 0.3);
            figure = std::clamp(textWidth(textFont(12, QFont::DemiBold), row.figure), figure, width * 0.36);
        }
        remark = width - mark - name - figure - 24;
    }

    double heightOf(const Ledger::Row& row) const {
        return 9 + std::max({wrappedHeight(row.name, textFont(12, QFont::Medium), name),
                             wrappedHeight(row.remark, textFont(12), remark),
                             wrappedHeight(row.figure, textFont(12, QFont::DemiBold), figure)});
    }
};

}  // namespace

double CodeBlock::height(double width) const {
    return text.isEmpty() ? 0 : wrappedHeight(text, codeFont(11), width - 2 * kCodePadding) + 14;
}

void CodeBlock::paint(QPainter& painter, const QRectF& box, const Theme& colours) const {
    const QFont font = codeFont(11);
    fillRounded(painter, box, 6, colours.sunken, colours.border);
    QRectF rest = box.adjusted(kCodePadding, 7, -kCodePadding, 0);
    for (const QString& line : text.split('\n')) {
        const QStringList lines = line.isEmpty() ? QStringList{""} : wrapText(line, font, rest.width());
        QColor ink = diff ? colours.muted : colours.text;
        if (diff && (line.startsWith('+') || line.startsWith('-'))) {
            const Shades& shades = colours[line.startsWith('+') ? Tone::Good : Tone::Bad];
            painter.fillRect(QRectF(box.left() + 1, rest.top(), box.width() - 2, lineHeight(font) * lines.size()),
                             shades.wash);
            ink = shades.ink;
        }
        rest.setTop(rest.top() + drawLines(painter, rest, lines, font, ink));
    }
}

double Note::height(double width) const {
    const double room = width - kNoteIndent;
    return wrappedHeight(title, textFont(13, QFont::DemiBold), room) +
           (code.text.isEmpty() ? 0 : code.height(room) + 8) +
           (text.isEmpty() ? 0 : wrappedHeight(text, textFont(12), room) + 2) +
           (footnote.isEmpty() ? 0 : wrappedHeight(footnote, textFont(11), room) + 2);
}

void Note::paint(QPainter& painter, const QRectF& box, const Theme& colours) const {
    drawBadge(painter, {box.left(), box.top() + 1, 16, 16}, markOf(tone), colours[tone].solid);
    QRectF rest = box.adjusted(kNoteIndent, 0, 0, 0);
    const auto write = [&](const QString& words, const QFont& font, const QColor& colour) {
        if (!words.isEmpty()) {
            rest.setTop(rest.top() + 2 + drawLines(painter, rest, wrapText(words, font, rest.width()), font, colour));
        }
    };
    write(title, textFont(13, QFont::DemiBold), colours.text);
    if (!code.text.isEmpty()) {
        const double size = code.height(rest.width());
        code.paint(painter, {rest.left(), rest.top() + 3, rest.width(), size}, colours);
        rest.setTop(rest.top() + size + 8);
    }
    write(text, textFont(12), blend(colours.text, colours.muted, 0.4));
    write(footnote, textFont(11), colours.muted);
}

QString Note::description() const {
    QStringList lines{title, code.text, text, footnote};
    lines.removeAll("");
    return lines.join('\n');
}

double Ledger::height(double width) const {
    const LedgerColumns columns(*this, width);
    double total = 0;
    for (const Row& row : rows) {
        total += columns.heightOf(row);
    }
    return total;
}

void Ledger::paint(QPainter& painter, const QRectF& box, const Theme& colours) const {
    const LedgerColumns columns(*this, box.width());
    double y = box.top();
    const auto write = [&](double x, double width, const QString& text, const QFont& font, const QColor& colour,
                           Qt::Alignment side) {
        drawLines(painter, {box.left() + x, y + 5, width, 0}, wrapText(text, font, width), font, colour, side);
    };
    for (const Row& row : rows) {
        painter.fillRect(QRectF(box.left(), y, box.width(), 1), blend(colours.surface, colours.border, 0.7));
        if (row.tone) {
            drawBadge(painter, {box.left(), y + 6, 15, 15}, markOf(*row.tone), colours[*row.tone].solid);
        }
        write(columns.mark, columns.name, row.name, textFont(12, QFont::Medium), colours.text, Qt::AlignLeft);
        write(columns.mark + columns.name + 12, columns.remark, row.remark, textFont(12),
              row.figure.isEmpty() ? colours.text : colours.muted, Qt::AlignLeft);
        write(box.width() - columns.figure, columns.figure, row.figure, textFont(12, QFont::DemiBold), colours.text,
              Qt::AlignRight);
        y += columns.heightOf(row);
    }
}

QString Ledger::description() const {
    QStringList lines;
    for (const Row& row : rows) {
        lines << QString("%1: %2 %3").arg(row.name, row.remark, row.figure).trimmed();
    }
    return lines.join('\n');
}

}  // namespace headcheck::ui
