#include "kernels/loader/shared_library.h"

#include <QTemporaryDir>

#include "engine/support/files.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

class SharedLibraryTest : public QObject {
    Q_OBJECT

private slots:
    void findsAWheelInTheActiveEnvironment() {
        const QTemporaryDir environment;
        const auto wheel =
            std::filesystem::path(environment.path().toStdString()) / "lib/python3.12/site-packages/nvidia/cu13/lib";
        std::filesystem::create_directories(wheel);
        std::filesystem::copy_file(SharedLibrary("libm.so.6").path(), wheel / "libwheel.so.13");
        QVERIFY(!SharedLibrary("libwheel.so.13"));

        qputenv("VIRTUAL_ENV", environment.path().toUtf8());
        const SharedLibrary library("libwheel.so.13");
        QCOMPARE(library.path().string(), (wheel / "libwheel.so.13").string());
        QCOMPARE(library.function<double(double)>("cbrt")(8.0), 2.0);
        QVERIFY(library.function<void()>("absent") == nullptr);
    }

    void saysWhatToDoAboutAMissingLibrary() {
        const SharedLibrary library("libabsent.so.1");
        VERIFY_CONTAINS(library.error(), "libabsent.so.1 is not on the library path");
        QVERIFY(library.function<double(double)>("cbrt") == nullptr);
    }

    void saysWhyACopyDoesNotLoad() {
        const QTemporaryDir folder;
        writeFileAtomically(folder.filePath("libcut.so.1").toStdString(), "cut");
        qputenv("HEADCHECK_LIBRARY_PATH", folder.path().toUtf8());
        VERIFY_CONTAINS(SharedLibrary("libcut.so.1").error(), "libcut.so.1: file too short");
    }
};
HEADCHECK_TEST(SharedLibraryTest)

}  // namespace headcheck::kernels

#include "shared_library_test.moc"
