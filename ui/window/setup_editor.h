#pragma once

#include <QPlainTextEdit>
#include <map>

#include "ui/kit/theme.h"

namespace headcheck::ui {

/// The operator's text, coloured, with the lines that cause findings marked. Undo is left to the window, which also
/// undoes the controls.
class SetupEditor : public QPlainTextEdit {
    Q_OBJECT

public:
    struct LineMark {
        Tone tone = Tone::Neutral;
        QString title;

        bool operator==(const LineMark&) const = default;
    };

    SetupEditor();

    /// Changes only what differs, so that the cursor and the scroll position stay. True if it was another text
    /// altogether.
    bool showText(const QString& text);
    QString text() const;
    /// By line, from 1.
    void setMarks(std::map<int, LineMark> marks);
    const std::map<int, LineMark>& marks() const { return marks_; }
    /// Scrolls to the line, unless it is in view.
    void revealLine(int line);
    void goToLine(int line);

signals:
    void typed(const QString& text);
    /// A whole set-up was pasted or dropped, rather than a few words.
    void received(const QMimeData* data);
    /// A paste has taken the place of all the text.
    void replaced();

protected:
    bool event(QEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    bool canInsertFromMimeData(const QMimeData* data) const override;
    void insertFromMimeData(const QMimeData* data) override;

private:
    class Highlighter;

    void fitGutter();
    /// In the viewport; empty for a line far out of view.
    QRectF boxOfLine(int line) const;

    Highlighter* highlighter_;
    std::map<int, LineMark> marks_;
    bool showing_ = false;
};

}  // namespace headcheck::ui
