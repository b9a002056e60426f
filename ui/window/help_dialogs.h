#pragma once

#include <QWidget>

namespace headcheck::ui {

void showKeys(QWidget* parent);
void showAbout(QWidget* parent);

}  // namespace headcheck::ui
