#include "ui/window/setup_editor.h"

#include <QHelpEvent>
#include <QMimeData>
#include <QRegularExpression>
#include <QScopedValueRollback>
#include <QSyntaxHighlighter>
#include <QToolTip>
#include <algorithm>

#include "ui/kit/hanging_layout.h"
#include "ui/kit/widgets.h"

namespace headcheck::ui {
namespace {

constexpr int kMarkWidth = 15;
/// A longer text is a log, which colours would only slow down.
constexpr qsizetype kMostColoured = 40000;

}  // namespace

class SetupEditor::Highlighter : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& line) override {
        static const QRegularExpression parts(
            R"re(((?:^|\s)#.*|\\$)|((?<![\w-])--?[A-Za-z][\w.-]*)|("[\w.-]+"(?=\s*:)|^\s*[\w.-]+(?=:(?:\s|$))|\b[A-Z][A-Z0-9_]+(?==)))re");
        const QColor colours[] = {theme().muted, theme()[Tone::Accent].ink,
                                  blend(theme().colour(2), theme().text, theme().dark ? 0.1 : 0.3)};
        for (const QRegularExpressionMatch& match : parts.globalMatch(line)) {
            const int kind = match.lastCapturedIndex();
            setFormat(match.capturedStart(kind), match.capturedLength(kind), colours[kind - 1]);
        }
    }
};

SetupEditor::SetupEditor() {
    auto* lines = new QTextDocument(this);
    lines->setDocumentLayout(new HangingLayout(lines));
    setDocument(lines);
    highlighter_ = new Highlighter(lines);
    setAccessibleName("Set-up text");
    setFont(codeFont(11));
    setUndoRedoEnabled(false);
    setTabChangesFocus(true);
    setWordWrapMode(QTextOption::WrapAnywhere);
    setPlaceholderText("Paste a vllm serve or docker run line, a compose or Kubernetes file, or a crash log.");
    fitGutter();
    connect(this, &QPlainTextEdit::blockCountChanged, this, &SetupEditor::fitGutter);
    connect(document(), &QTextDocument::contentsChange, this, [this](int /*at*/, int removed, int added) {
        if (!showing_ && removed + added > 0) {
            emit typed(text());
        }
    });
    connect(this, &QPlainTextEdit::updateRequest, this, [this] { QWidget::update(0, 0, viewport()->x(), height()); });
}

void SetupEditor::fitGutter() {
    const QString widest(std::max<qsizetype>(QString::number(blockCount()).size(), 2), '0');
    setViewportMargins(kMarkWidth + static_cast<int>(textWidth(codeFont(10), widest)) + 4, 0, 0, 0);
}

QString SetupEditor::text() const {
    // toPlainText() would turn a no-break space into a plain one, and so hide what breaks a launch.
    return document()->toRawText().replace(QChar::ParagraphSeparator, '\n').replace(QChar::LineSeparator, '\n');
}

bool SetupEditor::showText(const QString& text) {
    const QString old = this->text();
    if (text == old) {
        return false;
    }
    const QScopedValueRollback showing(showing_, true);
    if (QTextDocument* coloured = text.size() > kMostColoured ? nullptr : document();
        highlighter_->document() != coloured) {
        highlighter_->setDocument(coloured);
    }
    const qsizetype start = std::ranges::mismatch(old, text).in1 - old.begin();
    const qsizetype tail =
        std::mismatch(old.rbegin(), old.rend() - start, text.rbegin(), text.rend() - start).first - old.rbegin();
    if (start + tail < old.size() / 2 || old.isEmpty()) {
        setPlainText(text);
        return true;
    }
    QTextCursor cursor(document());
    cursor.setPosition(static_cast<int>(start));
    cursor.setPosition(static_cast<int>(old.size() - tail), QTextCursor::KeepAnchor);
    cursor.insertText(text.mid(start, text.size() - start - tail));
    if (hasFocus()) {
        setTextCursor(cursor);
    }
    return false;
}

void SetupEditor::setMarks(std::map<int, LineMark> marks) {
    if (marks != marks_) {
        marks_ = std::move(marks);
        viewport()->update();
        QWidget::update();
    }
}

void SetupEditor::revealLine(int line) {
    if (const QRectF box = boxOfLine(line); box.isEmpty() || box.top() < 0 || box.bottom() > viewport()->height()) {
        setTextCursor(QTextCursor(document()->findBlockByNumber(line - 1)));
        centerCursor();
    }
}

void SetupEditor::goToLine(int line) {
    revealLine(line);
    setTextCursor(QTextCursor(document()->findBlockByNumber(line - 1)));
    setFocus();
}

bool SetupEditor::event(QEvent* event) {
    if (event->type() == QEvent::ShortcutOverride) {
        const auto* key = static_cast<QKeyEvent*>(event);
        if (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo)) {
            return false;
        }
    } else if (event->type() == QEvent::StyleChange) {
        const QScopedValueRollback showing(showing_, true);
        highlighter_->rehighlight();
    }
    const bool handled = QPlainTextEdit::event(event);
    if (event->type() == QEvent::Paint) {
        QPainter painter(this);
        painter.setClipRect(QRect(0, viewport()->y(), viewport()->x(), viewport()->height()));
        for (const auto& [line, mark] : marks_) {
            const QRectF box = boxOfLine(line).translated(0, viewport()->y());
            if (!box.isEmpty()) {
                painter.fillRect(QRectF(1, box.top(), viewport()->x(), box.height()), theme()[mark.tone].wash);
                drawMark(painter, {4, box.top() + 2, 11, 11}, markOf(mark.tone), theme()[mark.tone].ink);
            }
        }
        for (int line = firstVisibleBlock().blockNumber() + 1; !document()->isEmpty(); ++line) {
            const QRectF box = boxOfLine(line).translated(0, viewport()->y());
            if (box.isEmpty() || box.top() > height()) {
                break;
            }
            drawLine(painter, {0, box.top(), viewport()->x() - 4.0, lineHeight(font())}, QString::number(line),
                     codeFont(10), theme().muted, Qt::AlignRight);
        }
    }
    return handled;
}

bool SetupEditor::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QPlainTextEdit::viewportEvent(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto mark = marks_.find(cursorForPosition(help->pos()).blockNumber() + 1);
    QToolTip::showText(help->globalPos(), mark != marks_.end() ? plainToolTip(mark->second.title) : QString(), this);
    return true;
}

void SetupEditor::paintEvent(QPaintEvent* event) {
    {
        QPainter painter(viewport());
        for (const auto& [line, mark] : marks_) {
            painter.fillRect(boxOfLine(line), theme()[mark.tone].wash);
        }
    }
    QPlainTextEdit::paintEvent(event);
}

QRectF SetupEditor::boxOfLine(int line) const {
    constexpr int kMostVisibleLines = 200;
    const QTextBlock block = document()->findBlockByNumber(line - 1);
    if (!block.isValid() || std::abs(line - firstVisibleBlock().blockNumber()) > kMostVisibleLines) {
        return {};
    }
    const double top = blockBoundingGeometry(block).translated(contentOffset()).top();
    return {0, top, static_cast<double>(viewport()->width()), block.layout()->boundingRect().height()};
}

bool SetupEditor::canInsertFromMimeData(const QMimeData* data) const {
    return data->hasUrls() || QPlainTextEdit::canInsertFromMimeData(data);
}

void SetupEditor::insertFromMimeData(const QMimeData* data) {
    if ((data->hasUrls() && data->urls().constFirst().isLocalFile()) || data->text().size() > kMostColoured) {
        emit received(data);
    } else {
        const bool whole = textCursor().selectedText().size() == text().size();
        QPlainTextEdit::insertFromMimeData(data);
        if (whole) {
            emit replaced();
        }
    }
}

}  // namespace headcheck::ui
