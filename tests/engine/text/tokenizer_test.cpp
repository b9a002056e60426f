#include "engine/text/tokenizer.h"

#include "engine/support/json.h"
#include "engine/text/text_stream.h"
#include "engine/text/unicode.h"
#include "tests/support/test.h"

namespace headcheck {

class TokenizerTest : public QObject {
    Q_OBJECT

    using Ids = std::vector<std::int32_t>;

    static Tokenizer sample(const char* name) {
        return Tokenizer::fromFile(test::dataPath("tokenizers") / name / "tokenizer.json");
    }

private slots:
    void matchesTheTokenizersLibrary_data() {
        QTest::addColumn<QString>("folder");
        for (const auto& entry : std::filesystem::directory_iterator(test::dataPath("tokenizers"))) {
            QTest::newRow(entry.path().filename().c_str()) << entry.path().c_str();
        }
    }

    void matchesTheTokenizersLibrary() {
        QFETCH(QString, folder);
        const Tokenizer tokenizer = Tokenizer::fromFile(folder.toStdString() + "/tokenizer.json");
        const Json cases = readJsonFile(folder.toStdString() + "/golden.json");
        QVERIFY(cases.size() > 50);
        for (const Json& golden : cases) {
            const Ids ids = tokenizer.encodeFramed(golden[0].get<std::string>());
            QCOMPARE(dumpJson(Json::array({golden[0], ids, tokenizer.decode(ids)})), dumpJson(golden));
        }
    }

    void streamsWholeCharactersOnly() {
        for (const char* name : {"gemma", "smol"}) {
            const Tokenizer tokenizer = sample(name);
            const Ids ids = tokenizer.encode("\U0001F9A4");
            QVERIFY(ids.size() > 1);
            TextStream stream(tokenizer);
            for (std::size_t at = 0; at + 1 < ids.size(); ++at) {
                QCOMPARE(stream.push(ids[at]), "");
            }
            QCOMPARE(stream.push(ids.back()), "\U0001F9A4");
            QCOMPARE(stream.push(ids.front()), "");
            QCOMPARE(stream.push(*tokenizer.idOf("a")), "\uFFFDa");
            QCOMPARE(stream.push(ids.front()) + stream.push(-1) + stream.push(tokenizer.size()), "");
            QCOMPARE(stream.finish(), "\uFFFD");
        }
    }

    void replacesBytesThatAreNotUtf8() {
        QCOMPARE(asValidUtf8("\xC0\xAF|\xED\xA0\x80|\xF4\x90|\xE2\x82|\xE2\x82\xAC"),
                 "\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD|\uFFFD\uFFFD|\uFFFD|€");
        QCOMPARE(sample("smol").encode("a\xFF"), sample("smol").encode("a\uFFFD"));
    }

    void encodesALongTextThatIsOneWord() {
        const Tokenizer tokenizer = sample("gemma");
        const std::string text(200000, 'a');
        const Ids ids = tokenizer.encode(text);
        QVERIFY(ids.size() <= text.size() / 4);
        QVERIFY(tokenizer.decode(ids) == text);
    }

    void refusesWhatItCannotFollow_data() {
        QTest::addColumn<QString>("json");
        QTest::addColumn<QString>("cause");
        const QString model = R"({"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}, )";
        QTest::newRow("cut") << R"({"model": )" << "is not valid JSON: parse error at line 1";
        QTest::newRow("no model") << "{}" << "is not a tokenizer";
        QTest::newRow("unigram") << R"({"model": {"type": "Unigram", "vocab": [["a", 0.5]]}})"
                                 << "\"Unigram\" is not implemented";
        QTest::newRow("huge id") << R"({"model": {"vocab": {"a": 4000000000}}})" << "the token id 4000000000";
        QTest::newRow("stray merge") << R"({"model": {"vocab": {"a": 0}, "merges": ["a a"]}})"
                                     << "merge 1 needs \"aa\"";
        QTest::newRow("step") << model + R"("normalizer": {"type": "BertNormalizer"}})"
                              << "\"BertNormalizer\" is not implemented";
        QTest::newRow("pattern")
            << model + R"("pre_tokenizer": {"type": "Split", "pattern": {"Regex": "+"}, "behavior": "Isolated"}})"
            << "the pattern \"+\" is broken";
    }

    void refusesWhatItCannotFollow() {
        QFETCH(QString, json);
        QFETCH(QString, cause);
        const std::string message = test::errorOf([&] { Tokenizer(json.toStdString(), "tokenizer.json"); });
        VERIFY_CONTAINS(message, cause.toStdString());
        QVERIFY(message.starts_with("tokenizer.json"));
    }
};
HEADCHECK_TEST(TokenizerTest)

}  // namespace headcheck

#include "tokenizer_test.moc"
