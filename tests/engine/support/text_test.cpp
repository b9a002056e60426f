#include "engine/support/text.h"

#include "engine/support/json.h"
#include "engine/support/python_json.h"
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
        QCOMPARE(printable("\u202e\u2066\x9b\xc0\x9b\r🙂\xe2\x80"),
                 "\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD🙂\uFFFD\uFFFD");
        QCOMPARE(dumpJson("\x7f\u009b\u202e\u00a7"), "\"\\u007f\\u009b\\u202e\u00a7\"");
    }

    void aRepeatedKeyKeepsItsPlaceAndTakesTheLastValue() {
        for (const int keys : {2, 100}) {
            std::string text = "{";
            for (int key = 0; key < keys; ++key) {
                text += "\"k" + std::to_string(key) + "\": [{\"a\": 1}], ";
            }
            text += "\"k0\": 2}";
            QCOMPARE(dumpJson(parseJson(text, "a.json")), dumpJson(Json::parse(text)));
        }
    }

    void knowsAPointerFromItsFile() {
        VERIFY_CONTAINS(test::errorOf([] { parseJson("version https://git-lfs.github.com/spec/v1", "a.json"); }),
                        "a.json is a Git LFS pointer");
    }

    void takesPythonsInfinity() {
        const Json read = parsePythonJson("{\"a\\\"NaN\": [0, Infinity, -Infinity, NaN]}", "");
        QCOMPARE(dumpJson(read), "{\"a\\\"NaN\":[0,null,null,null]}");
    }

    void limitsJsonEntries() {
        VERIFY_CONTAINS(test::errorOf([] { parseJson("\n{" + std::string(1 << 20, ','), "a.json"); }),
                        "a.json has more than the limit of 1,048,576 keys in one object, at line 2");
        VERIFY_CONTAINS(test::errorOf([] { parseJson("[" + std::string(1 << 21, ','), "a.json"); }),
                        "2,097,152 items in one list");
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
