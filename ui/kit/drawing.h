#pragma once

#include <QPainter>
#include <QString>

#include "ui/kit/theme.h"

namespace headcheck::ui {

/// A figure that both the window and the reports paint.
class Drawing {
public:
    virtual ~Drawing() = default;

    virtual double height(double width) const = 0;
    virtual void paint(QPainter& painter, const QRectF& box, const Theme& colours) const = 0;
    /// The whole figure in words, for screen readers and text reports.
    virtual QString description() const = 0;
    /// What lies under the pointer.
    virtual QString hint(const QPointF& /*point*/, const QRectF& /*box*/) const { return description(); }
};

}  // namespace headcheck::ui
