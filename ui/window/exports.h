#pragma once

#include <QMap>
#include <QMenu>
#include <QObject>

#include "app/setup/write.h"
#include "ui/report/report.h"
#include "ui/window/session.h"

namespace headcheck::ui {

/// How results leave the window: launch files and reports, to a file or the clipboard.
class Exports : public QObject {
public:
    Exports(Session& session, QWidget& window);

    QMenu* launchMenu() const { return launchMenu_; }
    QMenu* reportMenu() const { return reportMenu_; }
    QAction* copyCommand() const { return copyCommand_; }
    QAction* copyImage() const { return copyImage_; }

private:
    void fillLaunchMenu();
    void fillReportMenu();
    void saveExport(const Export& made, const QString& path);
    Report report() const;

    Session& session_;
    QWidget& window_;
    QMenu* launchMenu_;
    QMenu* reportMenu_;
    QAction* copyCommand_ = nullptr;
    QAction* copyImage_ = nullptr;
    QMap<QString, std::string> written_;  ///< By path, so that a second save does not take the first for a change.
};

}  // namespace headcheck::ui
