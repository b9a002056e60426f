#include <QScrollBar>
#include <QSettings>
#include <QTemporaryDir>
#include <QThreadPool>
#include <cmath>
#include <future>

#include "tests/support/test.h"
#include "tests/ui/driver.h"
#include "ui/kit/plot.h"

namespace headcheck::ui {

class HabitsTest : public QObject {
    Q_OBJECT

    // As WCAG defines it.
    static double contrast(const QColor& first, const QColor& second) {
        const auto luminance = [](const QColor& colour) {
            const auto linear = [](double part) {
                return part <= 0.04045 ? part / 12.92 : std::pow((part + 0.055) / 1.055, 2.4);
            };
            return 0.05 + 0.2126 * linear(colour.redF()) + 0.7152 * linear(colour.greenF()) +
                   0.0722 * linear(colour.blueF());
        };
        return std::max(luminance(first) / luminance(second), luminance(second) / luminance(first));
    }

private slots:
    void init() { QSettings().clear(); }

    void textIsReadableInBothThemes() {
        for (const Theme* colours : {&lightTheme(), &darkTheme()}) {
            QVERIFY(contrast(colours->muted, colours->window) >= 4.5);
            for (const Shades& shades : colours->tones) {
                QVERIFY(contrast(shades.ink, shades.wash) >= 4.5);
                QVERIFY(contrast(Qt::white, shades.solid) >= 4.5);
            }
        }
    }

    void everyControlHasANameAndFitsASmallScreen() {
        Driver driver;
        driver.window.files().open({qtText(test::dataPath("window/format-1.headcheck").string())});
        driver.settle();
        for (int page = 1; page <= 5; ++page) {
            driver.press(QKeySequence(QString("Ctrl+%1").arg(page)));
            QCOMPARE(driver.window.workspace().tab(), page - 1);
            for (const QWidget* widget : driver.window.findChildren<QWidget*>()) {
                if (widget->isVisible() && (widget->focusPolicy() & Qt::TabFocus) != 0) {
                    QVERIFY2(!widget->accessibleName().isEmpty() || (widget->inherits("QAbstractButton") &&
                                                                     !widget->property("text").toString().isEmpty()),
                             widget->metaObject()->className());
                }
            }
            for (const QAbstractScrollArea* area : driver.window.findChildren<QAbstractScrollArea*>()) {
                QVERIFY2(!area->isVisible() || area->horizontalScrollBar()->maximum() == 0,
                         qPrintable(QString("page %1 %2").arg(page).arg(area->accessibleName())));
            }
            QCOMPARE(driver.window.size(), QSize(1280, 720));
        }
    }

    void savedWorkOfFormatOneOpensWhole() {
        Driver driver;
        driver.window.files().open({qtText(test::dataPath("window/format-1.headcheck").string())});
        driver.settle();
        const Session& session = driver.window.session();
        QCOMPARE(session.kept().size(), 1U);
        QCOMPARE(session.lastRun(false)->tokens.size(), 8U);
        QVERIFY(session.lastRun(false)->result.acceptance.has_value());
        QCOMPARE(session.lastRun(true)->sweepAxis, SweepAxis::DraftLength);
        VERIFY_CONTAINS(test::errorOf([] { runFromJson({{"format", kRunFormat + 1}}); }), "newer Headcheck");
        VERIFY_CONTAINS(test::errorOf([] { runFromJson({{"format", 1}, {"events", 7}, {"model", 7}}); }), "damaged");
    }

    void unsavedWorkIsAskedAboutAndTheStateRemembered() {
        {
            Driver driver;
            driver.paste(textOfFile(examplePath("rtx-pro-6000.sh")));
            driver.press(QKeySequence("Ctrl+2"));
            driver.trigger("Dark");
            driver.expect<QMessageBox>([](QMessageBox& box) { box.button(QMessageBox::Cancel)->click(); });
            QVERIFY(!driver.window.close());
            driver.expect<QMessageBox>([](QMessageBox& box) { box.button(QMessageBox::Discard)->click(); });
            QVERIFY(driver.window.close());
        }
        applyTheme(lightTheme());
        Driver later;
        QVERIFY(theme().dark);
        QCOMPARE(later.window.workspace().tab(), static_cast<int>(Workspace::Memory));
    }

    void settingsOfFormatOneAreRead() {
        const QSettings sample(qtText(test::dataPath("window/window.conf").string()), QSettings::IniFormat);
        for (const QString& key : sample.allKeys()) {
            QSettings().setValue(key, sample.value(key));
        }
        Driver driver;
        driver.paste(textOfFile(examplePath("rtx-pro-6000.sh")));
        QCOMPARE(driver.appearance.choice(), "light");
        const auto& grid = driver.find<GridView>("Releases by GPUs");
        QTRY_COMPARE(grid.grid().rowCount(), 3);
        QCOMPARE(grid.grid().rows[2][0].title, "L40S");
        driver.press(QKeySequence("Ctrl+4"));
        QVERIFY(driver.find<QComboBox>("Machine").findText("user@gpu-box") > 0);
    }

    void aDamagedFileIsRefusedAndTheWorkStays() {
        const QTemporaryDir folder;
        writeFileAtomically(
            folder.filePath("new.headcheck").toStdString(),
            textOfFile(qtText(test::dataPath("window/format-1.headcheck").string())).left(300).toStdString());
        Driver driver;
        driver.window.files().openFirst();
        driver.settle();
        const std::string before = driver.text();
        std::string told;
        driver.expect<QMessageBox>([&told](QMessageBox& box) {
            told = box.text().toStdString();
            box.close();
        });
        driver.window.files().open({folder.filePath("new.headcheck")});
        VERIFY_CONTAINS(told, "new.headcheck");
        QCOMPARE(driver.text(), before);
    }

    void aSlowJobNeitherBlocksNorOverwritesANewerOne() {
        std::promise<void> release;
        std::vector<int> delivered;
        LatestJob job;
        std::atomic<bool> started = false;
        job.start([&, released = release.get_future().share()] {
            started = true;
            released.wait();
            return [&] { delivered.push_back(1); };
        });
        QTRY_VERIFY(started.load());
        job.start([&] { return [&] { delivered.push_back(2); }; });
        QTRY_VERIFY(!job.busy());
        release.set_value();
        QThreadPool::globalInstance()->waitForDone();
        QApplication::processEvents();
        QCOMPARE(delivered, std::vector{2});
    }

    void aPlotExportsItsFiniteValues() {
        Series series{"Decode, warm"};
        for (const double value : {1.5, qQNaN(), qInf(), 2.25}) {
            series.add(static_cast<double>(series.x.size()), value);
        }
        Plot plot("Latency");
        plot.setData({.title = "Latency", .x = {"Step"}, .y = {"Time", "ms"}, .series = {series}, .source = "CPU"});
        const QTemporaryDir folder;
        plot.save(folder.filePath("plot.csv"));
        QCOMPARE(textOfFile(folder.filePath("plot.csv")),
                 "series,Step,Time (ms),source\n\"Decode, warm\",0,1.5,CPU\n\"Decode, warm\",1,2.25,CPU\n");
        plot.save(folder.filePath("plot.png"));
        const QImage image(folder.filePath("plot.png"));
        int onLine = 0;
        for (int y = 0; y < image.height(); ++y) {
            onLine += image.pixelColor(image.width() / 2, y) == theme().colour(0) ? 1 : 0;
        }
        QVERIFY(onLine > 0);
    }
};

HEADCHECK_TEST(HabitsTest)

}  // namespace headcheck::ui

#include "habits_test.moc"
