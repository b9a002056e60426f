#include "ui/report/formats.h"

namespace headcheck::ui {
namespace {

// Plain text that GitHub will not take for markup, a mention or a reference to an issue.
QString markdownText(const QString& text) {
    QString escaped;
    for (qsizetype index = 0; index < text.size(); ++index) {
        const QChar letter = text[index];
        const bool startsLine = index == 0 || text[index - 1] == '\n';
        const bool inWord = !startsLine && index + 1 < text.size() && text[index - 1].isLetterOrNumber() &&
                            text[index + 1].isLetterOrNumber();
        if (letter == '\n') {
            escaped += "<br>";
        } else if (letter == '@' || letter == '#') {
            escaped += QString("\\") + letter + "&#8203;";
        } else if (QStringView(u"\\`*[]<>|&~$").contains(letter) || (letter == '_' && !inWord) ||
                   (startsLine && QStringView(u"-+=").contains(letter))) {
            escaped += QString("\\") + letter;
        } else {
            escaped += letter;
        }
    }
    return escaped;
}

QString markdownRow(const QStringList& cells) {
    return "| " + cells.join(" | ") + " |\n";
}

QString markdownTable(const std::vector<QStringList>& rows) {
    QString table;
    for (const QStringList& row : rows) {
        table += markdownRow(row);
        if (&row == &rows.front()) {
            table += markdownRow(QStringList(row.size(), "---"));
        }
    }
    return table.trimmed();
}

struct MarkdownWriter {
    QString operator()(const Report::Heading& heading) const {
        return "### " + heading.title +
               (heading.note.isEmpty() ? "" : " <sub>" + markdownText(heading.note) + "</sub>");
    }
    QString operator()(const Report::Paragraph& paragraph) const { return markdownText(paragraph.text); }
    QString operator()(const LayerStrip& /*strip*/) const { return {}; }

    QString operator()(const Facts& facts) const {
        std::vector<QStringList> rows(2);
        for (const auto& [name, text] : facts) {
            rows[0] << name;
            rows[1] << markdownText(text);
        }
        return markdownTable(rows);
    }

    QString operator()(const Banner& banner) const {
        QStringList stops;
        for (const Banner::Stop& stop : banner.stops) {
            const QString text = markText(stop.mark) + " " + stop.name;
            stops << (stop.tone == Tone::Bad ? "**" + text + "**" : text);
        }
        return QString("> **%1 %2**\n>\n> %3")
            .arg(markText(banner.mark), markdownText(banner.sentence), stops.join(" · "));
    }

    QString operator()(const CodeBlock& code) const {
        QString fence = "```";
        while (code.text.contains(fence)) {
            fence += '`';
        }
        return fence + (code.diff ? "diff" : "text") + '\n' + code.text + '\n' + fence;
    }

    QString operator()(const Grid& grid) const {
        // A comment on GitHub is narrow, so many backends go down the page.
        const bool turned = grid.columnCount() > 5;
        std::vector<QStringList> rows(turned ? grid.columnCount() : grid.rowCount());
        for (int row = 0; row < grid.rowCount(); ++row) {
            for (int column = 0; column < grid.columnCount(); ++column) {
                const GridCell& cell = grid.rows[row][column];
                const QString title = markdownText((markText(cell.mark) + " " + cell.title).trimmed());
                rows[turned ? column : row]
                    << (cell.look == GridCell::Look::Solid ? "**" + title + "**" : title) +
                           (cell.detail.isEmpty() ? "" : "<br><sub>" + markdownText(cell.detail) + "</sub>");
            }
        }
        return markdownTable(rows);
    }

    QString operator()(const Note& note) const {
        QStringList parts{"**" + (markText(markOf(note.tone)) + " " + markdownText(note.title)).trimmed() + "**",
                          note.code.text.isEmpty() ? "" : (*this)(note.code), markdownText(note.text),
                          note.footnote.isEmpty() ? "" : "<sub>" + markdownText(note.footnote) + "</sub>"};
        parts.removeAll("");
        return parts.join("\n\n");
    }

    QString operator()(const StackedBar& bar) const {
        Facts facts;
        for (const StackedBar::Part& part : bar.parts) {
            facts.emplace_back(part.name, part.figure);
        }
        return markdownText(bar.wholeLabel + ". " + bar.limitLabel + ".") + "\n\n" + (*this)(facts);
    }

    QString operator()(const Tiles& row) const {
        Facts facts;
        for (const Tiles::Tile& tile : row.tiles) {
            facts.emplace_back(tile.title, tile.figure + " " + tile.unit + "\n" + tile.detail);
        }
        return (*this)(facts);
    }
};

}  // namespace

QByteArray reportMarkdown(const Report& report, const Theme& /*colours*/) {
    QStringList parts{"## " + markdownText(report.title)};
    for (const Report::Block& block : report.blocks) {
        parts << std::visit(MarkdownWriter{}, block);
    }
    parts << "<sub>" + markdownText(report.footer) + "</sub>\n";
    parts.removeAll("");
    return parts.join("\n\n").toUtf8();
}

}  // namespace headcheck::ui
