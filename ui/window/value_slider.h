#pragma once

#include <QLineEdit>
#include <QSlider>
#include <vector>

namespace headcheck::ui {

/// A slider over usual values, beside a field that takes any.
class ValueSlider : public QWidget {
    Q_OBJECT

public:
    explicit ValueSlider(const QString& name);

    /// `stops` ascend. A value that is not `written` is vLLM's default, and shows in grey.
    void showValue(std::vector<double> stops, double value, bool written);

    void showNoValue();

signals:
    /// As vLLM would take it on its command line; empty for its default.
    void chosen(const QString& text);

private:
    QSlider* slider_;
    QLineEdit* field_;
    std::vector<double> stops_;
};

}  // namespace headcheck::ui
