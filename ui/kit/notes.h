#pragma once

#include <optional>
#include <vector>

#include "ui/kit/drawing.h"

namespace headcheck::ui {

/// Text in a fixed-width font on a sunken ground.
struct CodeBlock : Drawing {
    QString text;
    /// Lines that start with "+" or "-" are coloured.
    bool diff = false;

    explicit CodeBlock(QString code = {}, bool isDiff = false) : text(std::move(code)), diff(isDiff) {}

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override { return text; }
};

/// A marked title over a quoted message and an explanation: a finding, a fix or a failure.
struct Note : Drawing {
    Tone tone = Tone::Neutral;
    QString title;
    CodeBlock code;
    QString text;
    /// Small print, such as the evidence.
    QString footnote;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
    QString hint(const QPointF& /*point*/, const QRectF& /*box*/) const override { return {}; }
};

/// Ruled rows of a name, a remark and a figure.
struct Ledger : Drawing {
    struct Row {
        QString name;
        QString remark;
        QString figure;
        /// With a tone, the row starts with its mark.
        std::optional<Tone> tone;
    };

    std::vector<Row> rows;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
    QString hint(const QPointF& /*point*/, const QRectF& /*box*/) const override { return {}; }
};

}  // namespace headcheck::ui
