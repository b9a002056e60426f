#include "app/confirm/probe.h"
#include "app/catalog/catalog.h"

#include <QProcess>
#include <QTemporaryDir>
#include <csignal>

#include "app/confirm/kernel_timing.h"
#include "app/setup/read.h"
#include "engine/support/files.h"
#include "engine/support/installation.h"
#include "tests/support/test.h"

namespace headcheck {

/// The real probe in a real Python, beside a vLLM that misbehaves.
class ProbeTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;
    ProbeOptions options_;

    std::filesystem::path path(const char* name) const { return folder_.filePath(name).toStdString(); }

    // The probe's first import of anything heavy is numpy's.
    void installVllmThat(const std::string& python) const {
        for (const std::string name : {"vllm", "transformers"}) {
            const std::filesystem::path metadata = path("site") / (name + "-1.0.dist-info") / "METADATA";
            std::filesystem::create_directories(metadata.parent_path());
            writeFileAtomically(metadata, "Name: " + name + "\nVersion: 1.0\n");
        }
        writeFileAtomically(path("site/numpy.py"), python);
    }

    std::string failureOf(const ProbeOptions& options, const std::function<void(const Json&)>& onEvent = {}) const {
        const Json request{
            {"task", "launch"}, {"words", Json::array()}, {"environment", Json::object()}, {"models", Json::array()}};
        return test::errorOf<ProbeFailure>([&] { runProbe(request, options, onEvent ? onEvent : [](const Json&) {}); });
    }

private slots:
    void initTestCase() {
        QCOMPARE(QProcess::execute("python3", {"-m", "venv", "--without-pip", folder_.filePath("env")}), 0);
        options_.python = path("env/bin/python");
        std::filesystem::create_directory(path("tmp"));
        qputenv("TMPDIR", path("tmp").c_str());
        qputenv("PYTHONPATH", path("site").c_str());
        qputenv("PYTHONDONTWRITEBYTECODE", "1");
    }

    void cleanup() { QVERIFY(std::filesystem::is_empty(path("tmp"))); }

    void saysThatPythonIsMissing() { VERIFY_CONTAINS(failureOf({.python = path("absent")}), "Python was not found"); }

    void saysThatVllmIsMissing() {
        VERIFY_CONTAINS(failureOf(options_), "vllm is not installed for " + options_.python);
    }

    void findsAnInterpreterUnderTheHostsHome() {
        const QByteArray home = qgetenv("HOME");
        qputenv("HOME", folder_.path().toUtf8());
        const std::string failure = failureOf({.python = "~/env/bin/python"});
        qputenv("HOME", home);
        VERIFY_CONTAINS(failure, "vllm is not installed for " + options_.python);
    }

    void passesOnAnErrorWithoutItsSecret() {
        installVllmThat("raise ImportError('no HF_TOKEN=hf_abcdefghijklmnopqrstuvwxyzABCDEFGH here')");
        const std::string failure = failureOf(options_);
        VERIFY_CONTAINS(failure, "vLLM could not be asked: ImportError: no HF_TOKEN=");
        QVERIFY(failure.find("hf_abc") == std::string::npos);
    }

    void saysThatVllmCrashed() {
        installVllmThat("import os; print('noise'); os.abort()");
        VERIFY_CONTAINS(failureOf(options_), "vLLM crashed: Aborted");
    }

    void endsAVllmThatHangs() {
        installVllmThat("import os, time; open('" + path("id").string() +
                        "', 'w').write(str(os.getpid())); time.sleep(999)");
        ProbeOptions impatient = options_;
        impatient.silenceLimit = std::chrono::seconds(4);
        VERIFY_CONTAINS(failureOf(impatient), "no answer within 4 s");
        QCOMPARE(kill(std::stoi(readFile(path("id"))), 0), -1);
    }

    void renamesWholeModelNamesOnly() {
        QProcess python;
        python.setWorkingDirectory(QString::fromStdString(resourceDir() / "probe"));
        python.start("python3", {"-c", "import probe, sys; print(*(probe.renamed(w, '/m', 'm') for w in sys.argv[1:]))",
                                 "/m", "--model=/m", R"({"model":"/m"})", "/data/m", "/m-dflash", "/m/chat.jinja"});
        QVERIFY(python.waitForFinished(120000));
        QCOMPARE(python.readAll().trimmed(), R"(m --model=m {"model":"m"} /data/m /m-dflash /m/chat.jinja)");
    }

    void takesAnEnvironmentForItsInterpreter() {
        std::filesystem::remove_all(path("site"));
        VERIFY_CONTAINS(failureOf({.python = path("env")}), "vllm is not installed for " + options_.python);
    }

    void findsFilesOrLeavesTheirFlagsOut() {
        QProcess python;
        const std::filesystem::path folder = std::filesystem::canonical(resourceDir() / "probe");
        python.setWorkingDirectory(QString::fromStdString(folder));
        python.start("python3", {"-c", "import probe, sys; print(*probe.with_files_found(sys.argv[1:], ['/m'], print))",
                                 "/m", "--chat_template", "./absent.jinja", "--tokenizer=/m",
                                 "--tool-parser-plugin=probe.py", "--generation-config", "vllm"});
        QVERIFY(python.waitForFinished(120000));
        VERIFY_CONTAINS(python.readLine().toStdString(), "'path': './absent.jinja'");
        QCOMPARE(
            python.readLine().trimmed().toStdString(),
            "/m --tokenizer /m --tool-parser-plugin " + (folder / "probe.py").string() + " --generation-config vllm");
    }

    void aKernelThatCrashesCostsOneFigure() {
        // The probe's own folder comes first on its path, so these stand-ins put themselves in its modules' places.
        std::filesystem::create_directories(path("site"));
        writeFileAtomically(path("site/torch.py"), R"(import os, sys, types
cuda = types.SimpleNamespace(get_device_name=lambda: "A GPU", mem_get_info=lambda: (1 << 40, 0), synchronize=int, empty_cache=int)
def triton(shape, inputs):
    return os.abort if shape["queries"] == 1 else int
sys.modules["attention_kernels"] = types.SimpleNamespace(KERNELS={"TRITON_ATTN": triton})
sys.modules["attention_problem"] = types.SimpleNamespace(Shape=dict, random_inputs=id, measure=lambda _, shape: {"us": shape["queries"], "nmse": 1e-6})
)");
        const Catalog catalog({.offline = true, .askLocalGpus = false});
        const Setup setup = readSetup({.sources = {{"command", "vllm serve Qwen/Qwen3-8B"}}}, catalog.flagSource());
        KernelTimes times = timeInstalledKernels(resolve(setup, catalog), {"TRITON_ATTN"}, options_);
        const bool oursRan = std::erase_if(times.rows, [](const KernelTime& row) { return row.ours; }) > 0;
        QCOMPARE(oursRan, times.ownProblem.empty());
        QCOMPARE(times.device, "A GPU");
        QCOMPARE(times.rows.size(), 3U);
        QCOMPARE(times.rows[0].us, 4096);
        VERIFY_CONTAINS(times.rows[1].failure, "the process died");
        QCOMPARE(times.rows[2].us, 16);
    }

    void stopsWhenAsked() {
        installVllmThat("import time; time.sleep(999)");
        std::stop_source source;
        ProbeOptions stoppable = options_;
        stoppable.stop = source.get_token();
        QCOMPARE(failureOf(stoppable, [&](const Json&) { source.request_stop(); }), "The probe was stopped.");
    }
};
HEADCHECK_TEST(ProbeTest)

}  // namespace headcheck

#include "probe_test.moc"
