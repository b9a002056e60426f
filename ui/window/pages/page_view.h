#pragma once

#include <QWidget>

#include "ui/window/session.h"

namespace headcheck::ui {

/// One tab of the window. It follows the check only while it is in view.
class PageView : public QWidget {
public:
    explicit PageView(Session& session);

    /// What it needs in order not to feel cramped. The findings and fixes get the rest.
    virtual int wantedHeight() const { return 450; }

protected:
    virtual void showCheck(const Check& check) = 0;

    Session& session() const { return session_; }
    void refresh();
    void showEvent(QShowEvent* event) override;

private:
    Session& session_;
};

}  // namespace headcheck::ui
