#include "engine/protocol/wire.h"

#include "engine/protocol/line_buffer.h"
#include "engine/support/files.h"
#include "engine/support/text.h"
#include "tests/support/test.h"

namespace headcheck {

class WireTest : public QObject {
    Q_OBJECT

private slots:
    void everyValueOfTheFirstReleaseSurvives() {
        const std::string sample = readFile(test::dataPath("protocol/version-1.jsonl"));
        for (const std::string_view line : splitAt(trimmed(sample), '\n')) {
            Json old = parseJson(line, "sample");
            old.erase("id");
            const Json again = old["type"] == "request" ? toJson(requestFromJson(old))
                               : old["type"] == "hello" ? toJson(helloFromJson(old))
                                                        : toJson(eventFromJson(old).value());
            for (const Json& change : Json::diff(old, again)) {
                QVERIFY2(change["op"] == "add", dumpJson(change).c_str());
            }
        }
    }

    void skipsWhatALaterReleaseAdds() {
        QVERIFY(!eventFromJson({{"type", "weather"}}));
        QCOMPARE(requestFromJson({{"colour", "red"}, {"batch", 3}}).batch, 3);
    }

    void namesAValueOfTheWrongType() {
        VERIFY_CONTAINS(test::errorOf([] { requestFromJson({{"batch", "two"}}); }), "\"batch\" must be a whole number");
        VERIFY_CONTAINS(test::errorOf([] { requestFromJson({{"batch", 1LL << 40}}); }), "in range");
        VERIFY_CONTAINS(test::errorOf([] { requestFromJson({{"task", "fly"}}); }), "one of generate, sweep");
        VERIFY_CONTAINS(test::errorOf([] { eventFromJson(Json::array()); }), "\"type\" must be text");
    }

    void skipsALineThatIsTooLong() {
        LineBuffer lines;
        lines.append("one\ntw");
        QCOMPARE(lines.takeLine(), "one");
        QVERIFY(!lines.takeLine());
        lines.append(std::string(kMaxLineBytes, 'o'));
        VERIFY_CONTAINS(test::errorOf([&] { lines.takeLine(); }), "longer than 32 MB");
        lines.append("ooo");
        QVERIFY(!lines.takeLine());
        lines.append("o\nthree\n");
        QCOMPARE(lines.takeLine(), "three");
    }
};
HEADCHECK_TEST(WireTest)

}  // namespace headcheck

#include "wire_test.moc"
