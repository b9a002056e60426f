#include <QScrollBar>

#include "tests/support/test.h"
#include "tests/ui/driver.h"

namespace headcheck::ui {

class AsReadTest : public QObject {
    Q_OBJECT

private slots:
    void eachGuessIsASwitch() {
        Driver driver;
        driver.paste("LEN=65536\n[ -f /small ] && LEN=4096\nvllm serve /model --max-model-len $LEN -tp $TP\n");
        VERIFY_CONTAINS(driver.said("Verdict"), "cannot tell");
        driver.choose("Choice for /model", "Qwen/Qwen3-8B");
        driver.press(QKeySequence("Ctrl+6"));
        driver.type("Choice for TP", "1");
        VERIFY_CONTAINS(driver.said("Verdict"), "on line 2");
        driver.choose("Choice for [ -f /small ]", "false");
        VERIFY_CONTAINS(driver.said("Verdict"), "will not start");
        VERIFY_CONTAINS(driver.said("Command as read"), "--max-model-len 65536");
        driver.choose("Choice for [ -f /small ]", "true");
        VERIFY_CONTAINS(driver.said("Verdict"), "First request: passes");
        driver.press(QKeySequence::Undo);
        VERIFY_CONTAINS(driver.said("Verdict"), "will not start");
    }

    void showsTheWorstLaunchAndScrollsToIt() {
        Driver driver;
        driver.paste("CUDA_VISIBLE_DEVICES=1 vllm serve Qwen/Qwen3-8B --port 8001 &\n" +
                     QString("# more\n").repeated(200) + "vllm serve Qwen/Qwen3-8B --max-model-len 65536 &\n");
        VERIFY_CONTAINS(driver.said("Verdict"), "will not start");
        const QScrollBar& bar = *driver.find<SetupEditor>("Set-up text").verticalScrollBar();
        QVERIFY(bar.value() > 150);
        driver.click("Apply fix 1");
        VERIFY_CONTAINS(driver.text(), "vllm serve Qwen/Qwen3-8B --port 8001 &");
        VERIFY_CONTAINS(driver.said("Verdict"), "First request: passes");
        driver.press(QKeySequence("Ctrl+6"));
        driver.click("Show line 1");
        QCOMPARE(bar.value(), 0);
    }

    void aPasteOverTheWholeTextScrollsToItsLaunch() {
        Driver driver;
        driver.paste("vllm serve Qwen/Qwen3-8B\n");
        auto& editor = driver.find<SetupEditor>("Set-up text");
        QApplication::clipboard()->setText("vllm serve Qwen/Qwen3-8B --max-model-len 65536\n" +
                                           QString("# more\n").repeated(200));
        editor.selectAll();
        editor.paste();
        QTRY_VERIFY(driver.said("Verdict").find("will not start") != std::string::npos);
        QCOMPARE(editor.verticalScrollBar()->value(), 0);
    }

    void theTextCanBeWidened() {
        Driver driver;
        driver.paste("vllm serve Qwen/Qwen3-8B\n");
        const QWidget& editor = driver.find("Set-up text");
        const int narrow = editor.width();
        driver.click("Widen the text");
        QVERIFY(editor.width() > narrow + 150);
        driver.click("Widen the text");
        QCOMPARE(editor.width(), narrow);
    }
};

HEADCHECK_TEST(AsReadTest)

}  // namespace headcheck::ui

#include "as_read_test.moc"
