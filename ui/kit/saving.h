#pragma once

#include <QByteArray>
#include <QImage>
#include <QString>
#include <QWidget>
#include <functional>

namespace headcheck::ui {

QByteArray pngBytes(const QImage& image);

/// Replaces the file in one step. Throws InputError.
void writeBytes(const QString& path, const QByteArray& bytes);

/// Shows the message of whatever `action` throws. False if it threw.
bool tryOrTell(QWidget* parent, const QString& failure, const std::function<void()>& action);

/// Asks whether to save over a file that has changed since it was read.
bool mayReplaceChanged(QWidget* parent, const QString& path);

/// Asks for a file and hands it to `write`. False if the user cancelled or the write failed.
bool askWhereToSave(QWidget* parent, const QString& title, const QString& name, const QString& filter,
                    const std::function<void(const QString&)>& write);

}  // namespace headcheck::ui
