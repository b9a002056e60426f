#pragma once

#include "ui/kit/widgets.h"

namespace headcheck::ui {

/// This machine, and the ssh hosts that the user has named. Only their names are remembered.
class HostCombo : public Combo {
    Q_OBJECT

public:
    HostCombo();

    /// Empty for this machine.
    const QString& host() const { return host_; }
    void setHost(const QString& host);

    /// Another list may have added a host.
    void showPopup() override;

signals:
    void hostChosen(const QString& host);

private:
    void choose();

    QString host_;
};

}  // namespace headcheck::ui
