#include <QApplication>
#include <QSettings>
#include <QTemporaryDir>

#include "tests/support/test.h"

int main(int argc, char** argv) {
    // Neither the user's settings nor their checkpoints may reach a test.
    const QTemporaryDir home;
    qputenv("XDG_CONFIG_HOME", home.filePath("config").toUtf8());
    qputenv("HF_HOME", home.filePath("hub").toUtf8());
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("headcheck");
    QApplication::setApplicationName("window");
    return headcheck::test::runTests(argc, argv);
}
