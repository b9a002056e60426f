#include "kernels/devices/devices.h"
#include "kernels/errors.h"
#include "tests/engine/server/run_checks.h"

namespace headcheck {

class GpuRunTest : public RunChecks {
    Q_OBJECT

public:
    GpuRunTest() : RunChecks("cuda", 0.1) {}

private slots:
    void initTestCase() {
        if (const kernels::GpuSurvey survey = kernels::surveyGpus(); survey.gpus.empty()) {
            QSKIP(survey.problem.c_str());
        }
    }

    void twoHundredRunsLeakNothing() {
        const std::unique_ptr<kernels::Device> gpu = kernels::openDevice(kernels::DeviceKind::Cuda);
        const auto freeAfter = [&](int runs) {
            for (int index = 0; index < runs; ++index) {
                RunRequest request = fixtureRequest(index % 4 == 0 ? "gemma4-26b" : "gemma4-dense",
                                                    index % 2 == 0 ? "dflash-zlab" : "", {1 + index % 20 * 17}, 2);
                request.batch = 1 + index % 5;
                run(request);
            }
            return gpu->freeBytes();
        };
        const std::size_t before = freeAfter(20);
        QCOMPARE(freeAfter(200), before);
    }

    void outlivesLosingTheMemoryInMidRequest() {
        const std::unique_ptr<kernels::Device> rival = kernels::openDevice(kernels::DeviceKind::Cuda);
        std::vector<kernels::Buffer> taken;
        const auto takeAll = [&](const RunEvent& event) {
            for (std::size_t bytes = rival->freeBytes(); std::holds_alternative<Progress>(event) && bytes > 1 << 20;) {
                try {
                    taken.push_back(rival->allocate(bytes));
                } catch (const kernels::OutOfMemory&) {
                    bytes /= 2;
                }
            }
        };
        const RunResult before = run(fixtureRequest("gemma4-dense", "dflash-zlab", {200}, 6));
        RunRequest large = fixtureRequest("gemma4-26b", "", {2000}, 2);
        large.batch = 64;
        try {
            run(large, {.send = takeAll});
            QFAIL("the run found memory");
        } catch (const RunFailure& failure) {
            QCOMPARE(failure.error().kind, ErrorKind::OutOfMemory);
        }
        taken.clear();
        const RunResult after = run(fixtureRequest("gemma4-dense", "dflash-zlab", {200}, 6));
        QCOMPARE(after.sequences[0].tokens, before.sequences[0].tokens);
    }

    void keepsToAnotherCard() {
        RunRequest request = fixtureRequest("gemma4-dense", "dflash-zlab", {200}, 6);
        const RunResult own = run(request);
        request.asGpu = {"RTX 3090", 86, 101376, std::int64_t{24} << 30};
        const RunResult held = run(request);
        QCOMPARE(differenceOf(held.sequences[0], own.sequences[0]), "");
        QCOMPARE(held.info.backends.at(0).backend, "portable");
        request.attention = "hopper";
        VERIFY_CONTAINS(test::errorOf<RunFailure>([&] { run(request); }), "The hopper backend refuses");
    }
};
HEADCHECK_TEST(GpuRunTest)

}  // namespace headcheck

#include "gpu_run_test.moc"
