#include "ui/window/exports.h"

#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>

#include "app/catalog/release.h"
#include "app/setup/edit.h"
#include "app/setup/write.h"
#include "engine/support/error.h"
#include "ui/content/wording.h"
#include "ui/kit/saving.h"
#include "ui/report/formats.h"

namespace headcheck::ui {
namespace {

// The check can change while a dialog is open, when the hub answers.
const Check& checkOf(const Session& session) {
    if (session.check() == nullptr) {
        throw InputError("The set-up cannot be read.");
    }
    return *session.check();
}

}  // namespace

Exports::Exports(Session& session, QWidget& window)
    : session_(session),
      window_(window),
      launchMenu_(new QMenu("&Export", &window)),
      reportMenu_(new QMenu("Re&port", &window)) {
    fillLaunchMenu();
    fillReportMenu();
    const auto enable = [this] {
        for (QAction* action : launchMenu_->actions() + reportMenu_->actions()) {
            action->setEnabled(session_.check() != nullptr);
        }
    };
    enable();
    connect(&session.checker(), &Checker::checked, this, enable);
}

void Exports::fillLaunchMenu() {
    copyCommand_ = launchMenu_->addAction("&Copy the command", QKeySequence("Ctrl+Shift+L"), this, [this] {
        QGuiApplication::clipboard()->setText(qtText(serveCommand(checkOf(session_).setup)));
        emit session_.said("The command is on the clipboard.");
    });
    launchMenu_->addSeparator();
    launchMenu_->addAction("Your own text, as edited…", this, [this] {
        const QString own = QFileInfo(qtText(session_.input().sources.front().name)).fileName();
        saveFile("Save your text", own.contains('.') ? own : "set-up.txt", {}, [this](const QString& path) {
            writeBytes(path, QByteArray::fromStdString(editedText(checkOf(session_).setup)));
        });
    });
    for (const ExportForm& form : kExportForms) {
        launchMenu_->addAction(qtText(form.title) + "…", this, [this, form] {
            saveFile("Export", qtText(form.fileName), {}, [this, form](const QString& path) {
                const Check& check = checkOf(session_);
                writeBytes(path, QByteArray::fromStdString(
                                     writeSetup(check.setup, form.form, check.deployment.release->version)));
            });
        });
    }
}

void Exports::fillReportMenu() {
    copyImage_ = reportMenu_->addAction("Copy as &image", QKeySequence("Ctrl+Shift+C"), this, [this] {
        QGuiApplication::clipboard()->setImage(reportImage(report(), theme()));
        emit session_.said("The report is on the clipboard, as an image.");
    });
    reportMenu_->addAction("Copy as &Markdown", QKeySequence("Ctrl+Shift+M"), this, [this] {
        QGuiApplication::clipboard()->setText(reportMarkdown(report(), theme()));
        emit session_.said("The report is on the clipboard, as Markdown.");
    });
    reportMenu_->addSeparator();
    for (const ReportFormat& format : kReportFormats) {
        reportMenu_->addAction(QString(format.title) + "…", this, [this, format] {
            saveFile("Save the report", QString("report.") + format.ending,
                     QString("%1 (*.%2)").arg(format.title, format.ending),
                     [this](const QString& path) { saveReport(path, report(), theme()); });
        });
    }
}

void Exports::saveFile(const QString& title, const QString& name, const QString& filter,
                       const std::function<void(const QString&)>& write) {
    askWhereToSave(&window_, title, name, filter, [&](const QString& path) {
        write(path);
        emit session_.said("Saved " + QFileInfo(path).fileName() + ".");
    });
}

Report Exports::report() const {
    return reportOf(checkOf(session_), session_.records());
}

}  // namespace headcheck::ui
