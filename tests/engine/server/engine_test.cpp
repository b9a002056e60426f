#include <malloc.h>

#include <algorithm>

#include "engine/server/stock_configs.h"
#include "tests/engine/server/run_checks.h"
#include "tests/support/fixtures/fixtures.h"

namespace headcheck {

class EngineTest : public QObject {
    Q_OBJECT

    RunError failureOf(const RunRequest& request, const RunChannel& channel = {}) {
        try {
            engine_.run(request, channel);
        } catch (const RunFailure& failure) {
            return failure.error();
        }
        return {.message = "no failure"};
    }

    Engine engine_;

private slots:
    void refusesBadRequests() {
        const auto refuses = [&](const std::function<void(RunRequest&)>& change, ErrorKind kind, const char* words) {
            RunRequest request = fixtureRequest("gemma4-dense", "", {5}, 2);
            change(request);
            const RunError error = failureOf(request);
            VERIFY_CONTAINS(error.message, words);
            QCOMPARE(error.kind, kind);
        };
        using enum ErrorKind;
        refuses([](RunRequest& request) { request.prompts[0].tokenIds[1] = 512; }, BadRequest, "Token 512 is outside");
        refuses([](RunRequest& request) { request.prompts[0] = {.text = "Hello"}; }, BadRequest, "no tokenizer.json");
        refuses([](RunRequest& request) { request.prompts[0].images = {{3, 3}}; }, BadRequest, "leaves the prompt");
        refuses([](RunRequest& request) { request.batch = 5000; }, BadRequest, "between 1 and 1024");
        refuses([](RunRequest& request) { request.sampling.topP = 0; }, BadRequest, "Top-p");
        refuses([](RunRequest& request) { request.device = "gpu"; }, BadRequest, "not a device");
        refuses([](RunRequest& request) { request.target.location = "no/model"; }, BadCheckpoint, "no such folder");
        refuses([](RunRequest& request) { request.attention = "portable"; }, Refused,
                "portable backend refuses target.sliding");
        refuses([](RunRequest& request) { request.ranks = 3; }, Refused, "4 attention heads cannot be split over 3");
        refuses([](RunRequest& request) { request.drafter = request.target; }, Refused,
                "neither a DFlash drafter's nor");
    }

    void refusesWhatDoesNotFitBeforeLoading() {
        RunRequest request{.target = {.origin = WeightOrigin::Synthetic, .config = gemma31bConfig()},
                           .device = "cpu",
                           .asGpu = {.name = "a small card", .memoryBytes = 1 << 28},
                           .slicing = Slicing::Never};
        int events = 0;
        const RunError error = failureOf(request, {.send = [&](const RunEvent&) { ++events; }});
        QCOMPARE(error.kind, ErrorKind::OutOfMemory);
        VERIFY_CONTAINS(error.message, "weights 57.18");
        VERIFY_CONTAINS(error.message, "0.25 GiB are free");
        QVERIFY(error.canSlice);
        QCOMPARE(events, 0);
    }

    void stockDrafterHasThePublishedShape() {
        const ModelSpec drafter = readModelSpec(stockDflashConfig(readModelSpec(gemma31bConfig())));
        QCOMPARE(drafter.drafter->taps, std::vector({2, 13, 24, 36, 47, 58}));
        QCOMPARE(drafter.layers[0].heads, 64);
        QCOMPARE(drafter.layers[0].kvHeads, 8);
        QCOMPARE(drafter.layers[0].intermediateSize, 10752);
    }

    void keepsWeightsAndSurvivesACancellation() {
        const RunRequest request = fixtureRequest("llama", "", {9}, 20);
        int loads = 0;
        int steps = 0;
        const auto count = [&](const RunEvent& event) {
            const auto* progress = std::get_if<Progress>(&event);
            loads += progress && progress->activity.starts_with("Loading") ? 1 : 0;
            steps += std::holds_alternative<StepTime>(event) ? 1 : 0;
        };
        QCOMPARE(failureOf(request, {count, [&] { return steps == 3; }}).kind, ErrorKind::Cancelled);
        QVERIFY(std::exchange(loads, 0) > 0);
        QCOMPARE(std::exchange(steps, 0), 3);
        QCOMPARE(engine_.run(request, {count}).sequences[0].tokens.size(), 20);
        QCOMPARE(loads, 0);
        QCOMPARE(steps, 20);
    }

    void slidingLayersHoldOnlyTheirWindow() {
        const auto cacheBytes = [&](int newTokens) {
            std::int64_t bytes = 0;
            RunRequest request = fixtureRequest("gemma4-dense", "", {64}, newTokens);
            failureOf(request, {[&](const RunEvent& event) {
                                    bytes = std::holds_alternative<RunInfo>(event) ? std::get<RunInfo>(event).cacheBytes
                                                                                   : bytes;
                                },
                                [&] { return bytes > 0; }});
            return bytes;
        };
        // One full layer with one KV head of 512, as keys and values of four bytes; and a page's entry in two tables.
        QCOMPARE(cacheBytes(1024 + 6400) - cacheBytes(1024), 6400 * 512 * 2 * 4 + 100 * 2 * 4);
    }

    void assumesAnAcceptanceOnlyForSyntheticWeights() {
        RunRequest request = fixtureRequest("gemma4-dense", "dflash-speculators", {9}, 3);
        request.assumedAcceptance = 3;
        QVERIFY(!engine_.run(request).speculation->assumed);
        request.drafter.origin = WeightOrigin::Synthetic;
        const RunResult result = engine_.run(request);
        QVERIFY(!result.acceptance && result.speculation->assumed);
        QCOMPARE(*result.speculation->speedUp, 3 / result.speculation->breakEvenLength);
    }

    void sweepGoesOnPastAPointThatDoesNotFit() {
        RunRequest request = fixtureRequest("llama", "", {}, 0);
        request.task = Task::Sweep;
        request.sweepValues = {8, 1000000, 16};
        request.asGpu = {.name = "a small card", .memoryBytes = 1 << 26};
        const std::vector<SweepPoint> points = engine_.run(request).sweep;
        QCOMPARE(points.size(), 3);
        QVERIFY(points[0].timing.decodeMs > 0 && !points[1].timing.decodeMs && points[2].timing.prefillMs > 0);
        VERIFY_CONTAINS(points[1].refusal, "GiB are free");
    }

    void listsModels() {
        qputenv("HF_HUB_CACHE", "/nonexistent");
        const std::string folder = test::modelFixture("llama").string();
        const std::vector<FoundModel> models =
            engine_.run({.task = Task::ListModels, .searchFolders = {folder}}).models;
        QCOMPARE(models.size(), 1);
        QVERIFY(models[0].folder == folder && models[0].hasWeights);
    }

    void aThousandRunsLeakNothing() {
        RunRequest request{.target = {.origin = WeightOrigin::Synthetic},
                           .device = "cpu",
                           .newTokens = 2,
                           .measure = {.errors = false}};
        request.target.config =
            parseJson(R"({"model_type": "llama", "hidden_size": 16, "intermediate_size": 16, "vocab_size": 16,
            "num_hidden_layers": 1, "num_attention_heads": 1})",
                      "config");
        const auto heldAfter = [&](int runs) {
            for (int index = 0; index < runs; ++index) {
                request.prompts = {{.length = 1 + index % 10}};
                request.batch = 1 + index % 2;
                engine_.run(request);
            }
            return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
        };
        const std::int64_t before = heldAfter(20);
        // Less than the smallest allocation for each run.
        QVERIFY(heldAfter(1000) - before < 1000 * 24);
    }
};
HEADCHECK_TEST(EngineTest)

}  // namespace headcheck

#include "engine_test.moc"
