#include "ui/window/live/python_field.h"

#include <QSettings>

#include "ui/kit/theme.h"
#include "ui/window/settings.h"

namespace headcheck::ui {

PythonField::PythonField() {
    setAccessibleName("Python");
    setFont(textFont(12));
    setPlaceholderText("Python that has vLLM (empty: the one on PATH)");
    setHost({});
    connect(this, &QLineEdit::textEdited, this, [this](const QString& text) { QSettings().setValue(key_, text); });
}

void PythonField::setHost(const QString& host) {
    key_ = host.isEmpty() ? settings::kPython : settings::kPythonOn + host;
    const QSettings stored;
    if (const QString python = stored.value(key_, stored.value(settings::kPython)).toString(); python != text()) {
        setText(python);
    }
}

}  // namespace headcheck::ui
