#include "ui/window/pages/page_view.h"

namespace headcheck::ui {

PageView::PageView(Session& session) : session_(session) {
    connect(&session.checker(), &Checker::checked, this, &PageView::refresh);
}

void PageView::refresh() {
    if (isVisible() && session_.check() != nullptr) {
        showCheck(*session_.check());
    }
}

void PageView::showEvent(QShowEvent* /*event*/) {
    refresh();
}

}  // namespace headcheck::ui
