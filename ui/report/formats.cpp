#include "ui/report/formats.h"

#include <QFileInfo>

#include "engine/support/error.h"
#include "ui/kit/saving.h"

namespace headcheck::ui {

void saveReport(const QString& path, const Report& report, const Theme& colours) {
    for (const ReportFormat& format : kReportFormats) {
        if (QFileInfo(path).suffix().toLower() == format.ending) {
            writeBytes(path, format.write(report, colours));
            return;
        }
    }
    throw InputError(path.toStdString() + ": a report's name ends in .png, .svg, .pdf, .html or .md.");
}

}  // namespace headcheck::ui
