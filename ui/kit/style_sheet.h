#pragma once

#include <QString>

#include "ui/kit/theme.h"

namespace headcheck::ui {

/// The looks of Qt's own widgets. A widget picks a variant through its "look" property.
QString styleSheetOf(const Theme& colours);

}  // namespace headcheck::ui
