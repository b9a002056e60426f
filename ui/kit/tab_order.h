#pragma once

#include <QWidget>

namespace headcheck::ui {

/// The widgets of an area that Tab stops at, in the order of their layouts. Qt's own order is that in which they were
/// made, which jumps about once pages and cards come and go.
QList<QWidget*> tabStopsOf(QWidget& area);

}  // namespace headcheck::ui
