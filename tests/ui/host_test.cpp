#include <QSettings>

#include "engine/protocol/wire.h"
#include "tests/app/remote/loopback_sshd.h"
#include "tests/support/test.h"
#include "tests/ui/driver.h"

namespace headcheck::ui {

/// The live page on an ssh host, which is a real sshd on loopback.
class HostTest : public QObject {
    Q_OBJECT

    test::LoopbackSshd sshd_;
    std::unique_ptr<Driver> driver_;

    std::filesystem::path installedEngine() const { return sshd_.home() / "bin/headcheck-engine"; }

    // The real engine, with another first line.
    void installEngineThatSays(const Hello& hello) const {
        writeScript(installedEngine(), "echo '" + dumpJson(toJson(hello)) + "'; '" +
                                           (programDir() / "headcheck-engine").string() + "' | sed -u 1d");
    }

    void addHost(const QString& host) const {
        driver_->expectQuestion(host);
        driver_->choose("Machine", "Add an ssh host");
    }

    QString shown(const QString& name) const { return driver_->find<QComboBox>(name).currentText(); }

private slots:
    void init() {
        QSettings().clear();
        driver_ = std::make_unique<Driver>();
        driver_->paste(textOfFile(examplePath("rtx-pro-6000.sh")));
        driver_->press(QKeySequence("Ctrl+4"));
    }

    void cleanup() { driver_.reset(); }

    void eachWayToFailHasItsMessage() {
        for (const auto& [host, message] : {std::pair{"stranger", "The login was refused"},
                                            {"unknown", "The host key is not known"},
                                            {"changed", "The host key has changed"},
                                            {"off", "There is no connection"},
                                            {"my box", "is not a host"}}) {
            addHost(host);
            VERIFY_CONTAINS(driver_->said("What went wrong"), message);
        }
        writeScript(installedEngine(), R"(echo '{"type": "hello", "protocol": 99}'; cat)");
        addHost("box");
        VERIFY_CONTAINS(driver_->said("What went wrong"), "speaks protocol 99");
        installEngineThatSays({.devices = {{"cpu", "Xeon"}}, .cudaProblem = "No NVIDIA driver is installed."});
        driver_->click("Try again");
        VERIFY_CONTAINS(driver_->said("What went wrong"), "No NVIDIA driver");
        driver_->choose("Machine", "This machine");
        QVERIFY(driver_->lookFor("What went wrong") == nullptr);
    }

    void itsGpusAndModelsAreTakenAndALostRunIsKept() {
        const DeviceDescription gpu{"cuda:0", "NVIDIA GeForce RTX 3090", 86, 25'296'044'032};
        installEngineThatSays({.devices = {{"cpu", "Xeon"}, gpu, {"cuda:1", gpu.name, 86, gpu.memoryBytes}}});
        std::filesystem::create_directory(sshd_.home() / "models");
        std::filesystem::copy(resourceDir() / "demo/target", sshd_.home() / "models/mine");
        addHost("box");
        QTRY_COMPARE_WITH_TIMEOUT(shown("GPU"), "RTX 3090", Driver::kPatienceMs);
        QCOMPARE(shown("GPU count"), "× 2");

        driver_->expectQuestion("~/models");
        driver_->choose("Weights", "A folder on box");
        // From here on, only the host has the folder's config.
        Driver::waitFor([&] { return !driver_->window.session().foundModels().empty(); }, "the listing");
        std::filesystem::rename(sshd_.home() / "models", sshd_.home() / "away");
        driver_->choose("Model", "mine · on box");
        QCOMPARE(driver_->window.session().check()->deployment.model->spec.layers.size(), 5U);
        std::filesystem::rename(sshd_.home() / "away", sshd_.home() / "models");

        driver_->prepareRuns("This set-up's model", 60000);
        driver_->startRun("Run");
        sshd_.dropConnections();
        driver_->waitForEnd();
        VERIFY_CONTAINS(driver_->said("What went wrong"), "The connection was lost to box");
        VERIFY_CONTAINS(driver_->label("State of the run"), "mine, real bf16 weights");
        driver_->prepareRuns("mine", 4);
        driver_->click("Run again");
        driver_->waitForEnd();
        QCOMPARE(driver_->window.engine().run().tokens.size(), 4U);
    }

    void aMissingEngineIsCopiedOnRequest() {
        if (std::filesystem::exists("/bin/headcheck-engine")) {
            QSKIP("The host is this machine, which has an engine installed.");
        }
        std::filesystem::remove(installedEngine());
        // The host has this machine's libraries, and packing them would take long.
        writeScript(sshd_.home().parent_path() / "bin/ldd", "");
        addHost("box");
        VERIFY_CONTAINS(driver_->said("What went wrong"), "The engine is not installed on box");
        QVERIFY(!qtText(driver_->said("What went wrong")).contains("--"));
        driver_->click("Copy the engine there");
        Driver::waitFor([&] { return driver_->window.engine().hello().has_value(); }, "the copy");
        QCOMPARE(driver_->window.engine().host(), "box");
    }
};
HEADCHECK_TEST(HostTest)

}  // namespace headcheck::ui

#include "host_test.moc"
