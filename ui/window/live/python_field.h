#pragma once

#include <QLineEdit>
#include <string>

namespace headcheck::ui {

/// The interpreter that has vLLM, remembered for each machine.
class PythonField : public QLineEdit {
public:
    PythonField();

    /// Empty for this machine.
    void setHost(const QString& host);
    std::string python() const { return text().trimmed().toStdString(); }

private:
    QString key_;
};

}  // namespace headcheck::ui
