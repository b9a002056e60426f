#include "ui/kit/saving.h"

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
