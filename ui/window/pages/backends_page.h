#pragma once

#include "ui/kit/grid_view.h"
#include "ui/kit/widgets.h"
#include "ui/window/pages/page_view.h"

namespace headcheck::ui {

/// Every layer, over the matrix of layer kinds by backends.
class BackendsPage : public PageView {
public:
    explicit BackendsPage(Session& session);

    int wantedHeight() const override;

protected:
    void showCheck(const Check& check) override;

private:
    void explain();
    void force(int row, int column);

    Canvas* strip_;
    GridView* matrix_;
    QWidget* scroll_;
    QLabel* explanation_;
    QPushButton* fold_;
    bool unfolded_ = false;
};

}  // namespace headcheck::ui
