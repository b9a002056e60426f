#include <QProcess>
#include <QRegularExpression>
#include <QTemporaryDir>
#include <algorithm>

#include "engine/support/files.h"
#include "engine/support/installation.h"
#include "engine/support/json.h"
#include "engine/support/text.h"
#include "tests/support/test.h"

namespace headcheck {

/// Each line of faults.jsonl has the words after `headcheck`, with {} for its input, what must hold, and why.
class FaultsTest : public QObject {
    Q_OBJECT

private slots:
    void holds_data() {
        QTest::addColumn<QByteArray>("line");
        const std::string text = readFile(test::dataPath("faults/faults.jsonl"));
        for (const std::string_view line : splitAt(trimmed(text), '\n')) {
            QTest::newRow(parseJson(line, "").value("id", "").c_str()) << QByteArray::fromStdString(std::string(line));
        }
    }

    void holds() {
        QFETCH(QByteArray, line);
        const Json fault = parseJson(line.toStdString(), "");
        const Json& expect = fault["expect"];
        const QTemporaryDir home;
        const std::filesystem::path inputs = home.filePath("inputs").toStdString();
        std::filesystem::copy(test::dataPath("faults/inputs"), inputs, std::filesystem::copy_options::recursive);
        const std::string input = inputs / fault.value("file", "");
        const auto filled = [&](const Json& text) {
            return QString::fromStdString(replaceAll(text.get<std::string>(), "{}", input));
        };
        QStringList arguments;
        std::ranges::transform(fault["argv"], std::back_inserter(arguments), filled);
        QProcessEnvironment environment;
        environment.insert("HOME", home.path());
        environment.insert("HF_HUB_OFFLINE", "1");
        for (const auto& [name, value] : fault["env"].items()) {
            environment.insert(name.c_str(), filled(value));
        }
        QProcess process;
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(home.path());
        process.start((programDir() / "headcheck").c_str(), arguments);
        process.closeWriteChannel();
        QVERIFY(process.waitForFinished(-1));
        const std::string output = process.readAllStandardOutput().toStdString();

        const std::string why = fault.value("why", "") + "\n" + output;
        for (const Json& pattern : expect.value("stdout_has", Json::array())) {
            QVERIFY2(matches(pattern, output), why.c_str());
        }
        for (const Json& pattern : expect.value("stdout_lacks", Json::array())) {
            QVERIFY2(!matches(pattern, output), why.c_str());
        }
        for (const Json& pattern : expect.value("input_keeps", Json::array())) {
            QVERIFY2(matches(pattern, readFile(input)), why.c_str());
        }
        QCOMPARE(process.exitStatus(), QProcess::NormalExit);
        QVERIFY2(std::ranges::count(expect.value("exit", std::vector{0, 1, 2, 3}), process.exitCode()) > 0,
                 why.c_str());
        if (expect.contains("outcome")) {
            QVERIFY2(std::ranges::count(expect["outcome"], parseJson(output, "")["outcome"]) > 0, why.c_str());
        }
    }

private:
    static bool matches(const std::string& pattern, const std::string& text) {
        const QRegularExpression expression(QString::fromStdString(pattern), QRegularExpression::MultilineOption);
        return expression.match(QString::fromStdString(text)).hasMatch();
    }
};

HEADCHECK_TEST(FaultsTest)

}  // namespace headcheck

#include "faults_test.moc"
