#include "engine/text/text_format.h"

#include <QTemporaryDir>

#include "engine/support/files.h"
#include "engine/support/json.h"
#include "tests/support/test.h"

namespace headcheck {

class TextFormatTest : public QObject {
    Q_OBJECT

    using Ids = std::vector<std::int32_t>;

    static std::string turnOf(std::string_view chatTemplate) {
        const std::optional<ChatTurn> turn = chatTurnOf(chatTemplate);
        return turn ? turn->before + "Hi" + turn->after : "none";
    }

private slots:
    void knowsEachFamilysTurn() {
        QCOMPARE(turnOf(R"({{ '<|turn>model\n' }})"), "<bos><|turn>user\nHi<turn|>\n<|turn>model\n");
        QCOMPARE(turnOf(R"({{ '<|turn>model\n' }}{{ '<|channel>thought\n<channel|>' }})"),
                 "<bos><|turn>user\nHi<turn|>\n<|turn>model\n<|channel>thought\n<channel|>");
        QCOMPARE(turnOf(R"({{ '<|im_start|>system\n' + text + '<|im_end|>\n' }})"),
                 "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
        QCOMPARE(turnOf(R"({{ '<|im_start|>system\n' }}{{ '<|im_start|>system\nBe kind.<|im_end|>\n' }})"),
                 "<|im_start|>system\nBe kind.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
        QCOMPARE(turnOf("{{ '<|start_header_id|>' }}"),
                 "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|>"
                 "<|start_header_id|>assistant<|end_header_id|>\n\n");
        QCOMPARE(turnOf("[INST] {{ text }} [/INST]"), "none");
    }

    void readsTurnsAndStopTokensFromAFolder() {
        const QTemporaryDir temporary;
        const std::filesystem::path folder = temporary.path().toStdString();
        VERIFY_CONTAINS(test::errorOf([&] { TextFormat{folder}; }), "tokenizer.json: No such file");

        std::filesystem::copy(test::dataPath("tokenizers/gemma/tokenizer.json"), folder);
        const TextFormat base(folder);
        QCOMPARE(base.chatPrompt("a"), (Ids{2, *base.tokenizer().idOf("a")}));
        QCOMPARE(base.stopTokens(), Ids{});

        writeFileAtomically(folder / "config.json", R"({"text_config": {"eos_token_id": 9}})");
        writeFileAtomically(folder / "generation_config.json", R"({"eos_token_id": [7, 8]})");
        writeFileAtomically(folder / "tokenizer_config.json",
                            R"({"eos_token": {"content": "<eos>"}, "chat_template": "<|turn>"})");
        const TextFormat chat(folder);
        QCOMPARE(chat.chatPrompt("\u3000 a\n"), chat.tokenizer().encode("<bos><|turn>user\na<turn|>\n<|turn>model\n"));
        QCOMPARE(chat.stopTokens(), (Ids{1, *chat.tokenizer().idOf("<turn|>"), 7, 8, 9}));

        writeFileAtomically(folder / "chat_template.jinja", "<|im_start|>");
        QVERIFY2(!TextFormat(folder).hasChatTurns(), "the vocabulary lacks this family's markers");
    }

    void startsGemmasPlainTextWithItsToken() {
        const QTemporaryDir temporary;
        const std::filesystem::path folder = temporary.path().toStdString();
        Json tokenizer = readJsonFile(test::dataPath("tokenizers/gemma/tokenizer.json"));
        writeFileAtomically(folder / "config.json", R"({"model_type": "gemma4"})");
        for (const Json& frame : {Json(tokenizer["post_processor"]), Json()}) {
            tokenizer["post_processor"] = frame;
            writeFileAtomically(folder / "tokenizer.json", dumpJson(tokenizer));
            const TextFormat text(folder);
            QCOMPARE(text.plainPrompt("a"), (Ids{2, *text.tokenizer().idOf("a")}));
        }
        QCOMPARE(TextFormat(folder).plainPrompt("<bos>a").size(), 2U);
        writeFileAtomically(folder / "config.json", R"({"model_type": "qwen3"})");
        QCOMPARE(TextFormat(folder).plainPrompt("a").size(), 1U);
    }
};
HEADCHECK_TEST(TextFormatTest)

}  // namespace headcheck

#include "text_format_test.moc"
