#include <csignal>

#include "app/live/child_process.h"
#include "engine/support/installation.h"
#include "engine/support/json.h"
#include "tests/support/processes.h"
#include "tests/support/test.h"

namespace headcheck {

class RunCommandTest : public QObject {
    Q_OBJECT

    struct Answer {
        int status = 0;
        Json json;
    };

    static Answer runWith(std::vector<std::string> words) {
        words.insert(words.begin(),
                     {(programDir() / "headcheck").string(), "run", "--json", "--device", "cpu", "--offline"});
        ChildProcess process(words);
        std::string output;
        while (const std::optional<std::string> line = process.readLine(std::chrono::minutes(2))) {
            output += *line;
        }
        return {process.finish(std::chrono::minutes(2)).status, parseJson(output, "output")};
    }

private slots:
    void answersInTheReleasedForm() {
        const Answer answer = runWith({"--token-ids", "2,5,9", "--new-tokens", "4", "--logprobs", "2"});
        const Json& json = answer.json;
        QCOMPARE(answer.status, 0);
        QCOMPARE(json.at("format").get<int>(), 1);
        QCOMPARE(json.at("weights").get<std::string>(), "demo");
        QCOMPARE(json.at("tokens").size(), 4);
        QCOMPARE(json.at("logprobs").at(3).size(), 2);
        QVERIFY(json.at("logprobs").at(3).at(0).at("id") == json.at("tokens").at(3));
        for (const char* key : {"prefill_ms", "decode_ms", "draft_ms", "verify_ms"}) {
            QVERIFY(json.at("timing").at(key) > 0);
        }
        QVERIFY(json.at("acceptance").at("mean_length") >= 1);
        QCOMPARE(json.at("errors").at("target.full").at("backend").get<std::string>(), "reference");
    }

    void aSeedGivesOneTextWithOrWithoutTheDrafter() {
        const auto textOf = [](const std::string& drafter, const std::string& seed) {
            return runWith({"--drafter", drafter, "--seed", seed, "--temperature", "0.9", "--new-tokens", "12"})
                .json.at("text")
                .get<std::string>();
        };
        QCOMPARE(textOf("demo", "1"), textOf("none", "1"));
        QVERIFY(textOf("none", "2") != textOf("none", "1"));
    }

    void takesTheModelOfASetUp() {
        const Answer refused = runWith({"--", "vllm", "serve", "openai/gpt-oss-20b"});
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.json.at("error").get<std::string>(), "its architecture is GptOssForCausalLM");
        const Json alone = runWith({"--attention-only", "--prompt-tokens", "4", "--", "vllm", "serve",
                                    "openai/gpt-oss-20b", "-tp", "2"})
                               .json;
        QCOMPARE(alone.at("info").at("ranks").get<int>(), 2);
        QCOMPARE(alone.at("info").at("backends").size(), 2);
    }

    void aSignalStopsTheRunAndItsEngine() {
        for (const int signal : {SIGINT, SIGTERM}) {
            ChildProcess run(
                {programDir() / "headcheck", "run", "--device", "cpu", "--token-ids", "2,5", "--new-tokens", "99999"});
            QVERIFY(run.readLine(std::chrono::minutes(2)));
            const std::vector<int> engines = test::processesBelow(run.id(), "headcheck-engine");
            QCOMPARE(engines.size(), 1);
            kill(run.id(), signal);
            while (run.readLine(std::chrono::minutes(2))) {
            }
            QCOMPARE(run.finish(std::chrono::minutes(2)).status, 1);
            VERIFY_CONTAINS(run.log(), "The run was stopped.");
            QCOMPARE(kill(engines.front(), 0), -1);
        }
    }

    void attentionAloneRefusesAsARunDoes() {
        const auto errorWith = [](const std::string& flag, const std::string& value) {
            return runWith({"--attention-only", "--prompt-tokens", "4", flag, value}).json.value("error", "");
        };
        VERIFY_CONTAINS(errorWith("--sweep", "batch"), "A sweep times whole steps");
        VERIFY_CONTAINS(errorWith("--tensor-parallel-size", "3"), "cannot be split over 3");
        VERIFY_CONTAINS(errorWith("--attention", "hopper"), "The hopper backend refuses");
    }

    void badInputEndsWithStatusTwo() {
        QCOMPARE(runWith({"--batch", "1024", "--sweep", "context", "--sweep-values", "2000000"}).status, 2);
        QCOMPARE(runWith({"--token-ids", "2,x"}).status, 2);
        QCOMPARE(runWith({"--token-ids", "999999"}).status, 2);
        QCOMPARE(runWith({"--acceptance", "0.7"}).status, 2);
        QCOMPARE(runWith({"--sweep-values", "1,2"}).status, 2);
        QCOMPARE(runWith({"--weights", "no/such/folder"}).status, 2);
    }
};
HEADCHECK_TEST(RunCommandTest)

}  // namespace headcheck

#include "run_command_test.moc"
