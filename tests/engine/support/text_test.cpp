#include "engine/support/text.h"

#include "engine/support/json.h"
#include "tests/support/test.h"

namespace headcheck {

class TextTest : public QObject {
    Q_OBJECT

private slots:
    void groupsDigits() {
        QCOMPARE(withThousands(999), "999");
        QCOMPARE(withThousands(-123456), "-123,456");
        QCOMPARE(withThousands(1234567), "1,234,567");
    }

    void readsOnlyWholeNumbers() {
        QCOMPARE(parseInteger("-12"), -12);
        QVERIFY(!parseInteger("12k"));
        QVERIFY(!parseInteger("99999999999999999999"));
        QCOMPARE(parseNumber("0.5"), 0.5);
    }

    void keepsControlCharactersFromTheTerminal() {
        QCOMPARE(printable("a\x1b[2J\u009b\tb\u00a7\n"), "a\uFFFD[2J\uFFFD\tb\u00a7\n");
    }

    void badJsonNamesThePlaceAndNotTheText() {
        const std::string error = test::errorOf([] { parseJson("{\n\"key\": \"hunter2", "a.json"); });
        VERIFY_CONTAINS(error, "a.json is not valid JSON: parse error at line 2");
        QVERIFY(!containsText(error, "hunter2"));
    }

    void limitsJsonNesting() {
        const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
        QVERIFY(parseJson(nested(200), "a.json").is_array());
        QVERIFY(parseJson("\"\\\"" + nested(300) + "\"", "a.json").is_string());
        VERIFY_CONTAINS(test::errorOf([&] { parseJson(nested(201), "a.json"); }), "limit of 200");
    }
};
HEADCHECK_TEST(TextTest)

}  // namespace headcheck

#include "text_test.moc"
