#pragma once

#include "ui/kit/plot.h"
#include "ui/window/pages/page_view.h"

namespace headcheck::ui {

/// One GPU's memory, what the cache holds at each context, and the arithmetic.
class MemoryPage : public PageView {
public:
    explicit MemoryPage(Session& session);

protected:
    void showCheck(const Check& check) override;

private:
    QWidget* content_;
    QLabel* absent_;
    Badge* badge_;
    QLabel* summary_;
    Canvas* bar_;
    Plot* plot_;
    Canvas* arithmetic_;
};

}  // namespace headcheck::ui
