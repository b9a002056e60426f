#pragma once

#include <QPlainTextDocumentLayout>

namespace headcheck::ui {

/// Wraps code as an editor does: the rest of a long line is indented past its start, and a flag is not broken at its
/// dashes. For a fixed-width font and QTextOption::WrapAnywhere.
class HangingLayout : public QPlainTextDocumentLayout {
public:
    using QPlainTextDocumentLayout::QPlainTextDocumentLayout;

    QRectF blockBoundingRect(const QTextBlock& block) const override;
};

}  // namespace headcheck::ui
