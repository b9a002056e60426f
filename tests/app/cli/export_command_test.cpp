#include <QProcess>
#include <QTemporaryDir>

#include "engine/support/files.h"
#include "engine/support/installation.h"
#include "engine/support/json.h"
#include "engine/support/text.h"
#include "tests/support/test.h"

namespace headcheck {

class ExportCommandTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        write("serve.sh", kFailing);
        write("notes.md", kFailing);
        write("gpus.txt", "GPU 0: NVIDIA H200 (UUID: GPU-0a)\n");
    }

    void fixesAFileInPlace() {
        QCOMPARE(shell("hc check serve.sh gpus.txt"), 1);
        QCOMPARE(shell("hc export serve.sh gpus.txt --as same --fix 1 -o serve.sh"), 0);
        VERIFY_CONTAINS(read("messages"), "Applied: ");
        VERIFY_CONTAINS(read("serve.sh"), "# Mine.\nvllm serve google/gemma-4-31B-it");
        QCOMPARE(shell("hc check serve.sh gpus.txt"), 0);
    }

    void rewritesALaunchInItsOwnForm() {
        QCOMPARE(shell("hc export serve.sh gpus.txt --as serve --fix 1 -o serve.sh"), 0);
        QVERIFY(!containsText(read("serve.sh"), "FLASHINFER"));
        VERIFY_CONTAINS(read("serve.sh"), "# Mine.");
    }

    void listsWhatItCannotCarry() {
        write("run.sh", "docker run --gpus all --log-driver none vllm/vllm-openai:v0.30.0 a/b\n");
        QCOMPARE(shell("hc export run.sh --as compose"), 0);
        VERIFY_CONTAINS(read("messages"), "Not carried over: --log-driver.");
        VERIFY_CONTAINS(read("output"), "# Not carried over: --log-driver.");
    }

    void keepsASecretToItsOwner() {
        write("key.sh", "vllm serve a/b --api-key madeUp7key29value\n");
        QCOMPARE(shell("umask 022; chmod 640 key.sh; touch old; hc export key.sh --as same -o new && hc export key.sh "
                       "--as same -o old && "
                       "cat key.sh | hc export - --as same -o piped && hc export key.sh --as same -o key.sh && "
                       "hc export --as docker -o open -- vllm serve a/b && stat -c %a new old piped key.sh open"),
                 0);
        QCOMPARE(read("output"), "600\n600\n600\n640\n644\n");
    }

    void writesAnotherFormAsJson() {
        QCOMPARE(shell("hc export serve.sh --as compose --json"), 0);
        VERIFY_CONTAINS(parseJson(read("output"), "").value("text", ""), "vllm/vllm-openai:v0.19.1");
    }

    void appendsToStandardOutputByName() {
        QCOMPARE(shell("echo first >log; hc export serve.sh --as same -o /dev/stdout >>log"), 0);
        QCOMPARE(read("log"), std::string("first\n") + kFailing);
    }

    void losesNothing_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("file");
        const auto row = [](const char* message, const QString& script, const QString& file) {
            QTest::newRow(message) << script << file;
        };
        row("the fixes are numbered", "hc export serve.sh gpus.txt --as same --fix 99 -o serve.sh", "serve.sh");
        row("File too large", "ulimit -f 1; hc export serve.sh gpus.txt --as kubernetes --fix 1 -o notes.md",
            "notes.md");
        row("gpus.txt is part of the set-up, and", "hc export serve.sh gpus.txt --as same --fix 1 -o gpus.txt",
            "gpus.txt");
        row("gpus.txt is part of the set-up", "hc export serve.sh gpus.txt --as serve -o gpus.txt", "gpus.txt");
        row("serve.sh is part of the set-up", "hc export serve.sh --as python -o ./serve.sh", "serve.sh");
        row("key.sh is part", "hc export key.sh --as serve -o key.sh", "key.sh");
        row("./serve.sh is part", "hc export - --as docker -o ./serve.sh <serve.sh", "serve.sh");
        row("link is part", "ln -sf serve.sh link; hc export serve.sh --as docker -o link", "serve.sh");
        row("gpus.txt is part",
            "hc export --as compose -o gpus.txt -- docker run --env-file gpus.txt vllm/vllm-openai a/b", "gpus.txt");
        row("notes.md is part", "hc export --as yaml -o notes.md -- vllm serve a/b --config notes.md", "notes.md");
        row("./notes.md is part",
            "hc export --as serve -o ./notes.md -- docker run -v .:/c vllm/vllm-openai a/b --config=/c/notes.md",
            "notes.md");
        row("./gpus.txt is part", "echo '. ./gpus.txt; vllm serve a/b' >a.sh; hc export a.sh --as docker -o ./gpus.txt",
            "gpus.txt");
        row("notes.md is part of the set-up", "hc report notes.md -o notes.md", "notes.md");
        row("would be lost", "hc confirm serve.sh --save-case serve.sh", "serve.sh");
        row("saved work", "hc export work.headcheck --as same -o work.headcheck", "work.headcheck");
        row("No space left", "hc export serve.sh gpus.txt --as same --fix 1 >/dev/full", "serve.sh");
    }

    void losesNothing() {
        QFETCH(QString, script);
        QFETCH(QString, file);
        write("work.headcheck", readFile(test::dataPath("setups/format1.headcheck")));
        write("key.sh", "vllm serve a/b --api-key madeUp7key29value\n");
        const std::string before = read(file);
        QCOMPARE(shell(script), 2);
        VERIFY_CONTAINS(read("messages"), QTest::currentDataTag());
        QVERIFY(!containsText(read("messages"), "Applied"));
        QCOMPARE(read(file), before);
    }

    void refusesADamagedSavedFile() {
        for (const char* start :
             {R"({"application": "headcheck")", R"({"application": "headcheck", "format": -1)", R"({"format": 1)"}) {
            write("work.headcheck", std::string(start) + R"(, "setups": [{"sources": [{"text": "vllm serve a/b"}]}]})");
            QCOMPARE(shell("hc export work.headcheck --as serve"), 2);
            VERIFY_CONTAINS(read("messages"), "work.headcheck: ");
        }
    }

private:
    static constexpr const char* kFailing =
        "pip install vllm==0.19.1\n# Mine.\nvllm serve google/gemma-4-31B-it --attention-backend FLASHINFER\n";

    void write(const QString& name, const std::string& text) const {
        writeFileAtomically(folder_.filePath(name).toStdString(), text);
    }
    std::string read(const QString& name) const { return readFile(folder_.filePath(name).toStdString()); }

    int shell(const QString& script) const {
        QProcess process;
        process.setWorkingDirectory(folder_.path());
        process.start("sh", {"-c", R"(hc() { "$0" "$@" --offline; }; exec >output 2>messages; )" + script,
                             (programDir() / "headcheck").c_str()});
        process.waitForFinished(-1);
        return process.exitCode();
    }

    QTemporaryDir folder_;
};

HEADCHECK_TEST(ExportCommandTest)

}  // namespace headcheck

#include "export_command_test.moc"
