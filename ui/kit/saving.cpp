#include "ui/kit/saving.h"

#include <QAbstractButton>
#include <QBuffer>
#include <QFileDialog>
#include <QMessageBox>

#include "engine/support/files.h"

namespace headcheck::ui {

QByteArray pngBytes(const QImage& image) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    image.save(&buffer, "PNG");
    return buffer.data();
}

void writeBytes(const QString& path, const QByteArray& bytes) {
    writeFileAtomically(path.toStdString(), std::string_view(bytes.constData(), bytes.size()));
}

bool tryOrTell(QWidget* parent, const QString& failure, const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const std::exception& error) {
        QMessageBox box(QMessageBox::Warning, "Headcheck", {}, QMessageBox::Close, parent);
        box.setTextFormat(Qt::PlainText);
        box.setText(failure + "\n\n" + error.what());
        box.exec();
        return false;
    }
}

bool mayReplaceChanged(QWidget* parent, const QString& path) {
    QMessageBox question(QMessageBox::NoIcon, "The file has changed", {}, QMessageBox::Save | QMessageBox::Cancel,
                         parent);
    question.setTextFormat(Qt::PlainText);
    question.setText(QFileInfo(path).fileName() +
                     " has changed on disk since it was opened. Saving over it loses those changes.");
    question.button(QMessageBox::Save)->setText("Save over it");
    question.setDefaultButton(QMessageBox::Cancel);
    return question.exec() == QMessageBox::Save;
}

bool askWhereToSave(QWidget* parent, const QString& title, const QString& name, const QString& filter,
                    const std::function<void(const QString&)>& write) {
    QFileDialog dialog(parent, title, {}, filter);
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(QFileInfo(name).suffix());
    dialog.selectFile(name);
    return dialog.exec() == QDialog::Accepted &&
           tryOrTell(parent, "The file was not saved.", [&] { write(dialog.selectedFiles().constFirst()); });
}

}  // namespace headcheck::ui
