// Works the real window, for the screenshots and for the benchmark.

#include <QApplication>
#include <QTemporaryDir>
#include <cstdio>

#include "tests/ui/tour/tour.h"

int main(int argc, char** argv) try {
    const QTemporaryDir settings;
    qputenv("XDG_CONFIG_HOME", settings.path().toUtf8());
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("headcheck");
    const QStringList words = QApplication::arguments().mid(1);
    const QString task = words.value(0);
    if (task == "record" && words.size() == 2) {
        headcheck::ui::recordGpuRun(words[1]);
    } else if (task == "screenshots" && words.size() == 5) {
        headcheck::ui::takeScreenshots(words[1], words[2], {words[3].toInt(), words[4].toInt()});
    } else if (task == "paint") {
        headcheck::ui::paintOnce();
    } else if (task == "benchmark") {
        headcheck::ui::benchmarkWindow();
    } else {
        std::fputs("usage: window_tour record WORK | screenshots FOLDER WORK WIDTH HEIGHT | paint | benchmark\n",
                   stderr);
        return 2;
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
