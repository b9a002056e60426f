#include <filesystem>

#include "engine/support/files.h"
#include "tests/fuzz/targets.h"
#include "tests/support/test.h"

namespace headcheck {

/// Replays tests/data/fuzz/TARGET/*: inputs that once brought a reader down.
class FindingsTest : public QObject {
    Q_OBJECT

private slots:
    void isReadOrRefused_data() {
        QTest::addColumn<int>("target");
        QTest::addColumn<QString>("path");
        for (int target = 0; target < std::ssize(fuzz::kTargets); ++target) {
            std::error_code none;
            for (const auto& file :
                 std::filesystem::directory_iterator(test::dataPath("fuzz") / fuzz::kTargets[target].name, none)) {
                QTest::newRow(file.path().filename().c_str()) << target << QString(file.path().c_str());
            }
        }
    }

    void isReadOrRefused() {
        QFETCH(int, target);
        QFETCH(QString, path);
        const std::string bytes = readFile(path.toStdString());
        const auto readOrRefuse = [&] { test::errorOf([&] { fuzz::kTargets[target].run(bytes); }); };
        QCOMPARE(test::errorOf<std::exception>(readOrRefuse), std::string());
    }
};

HEADCHECK_TEST(FindingsTest)

}  // namespace headcheck

#include "findings_test.moc"
