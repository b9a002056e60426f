#include "engine/measure/attention_bench.h"

#include "kernels/devices/devices.h"
#include "tests/support/test.h"

namespace headcheck {

class AttentionBenchTest : public QObject {
    Q_OBJECT

private slots:
    void countsAsThePeersWereCounted() {
        QCOMPARE(attentionShapes()[0].operations(), 549890031616.0);
        QCOMPARE(attentionShapes()[0].bytes(), 301989888.0);
    }

    void checksWhatItTimes() {
        const auto cpu = kernels::openDevice(kernels::DeviceKind::Cpu);
        AttentionBench bench(*cpu, {"small", 2, 3, 100, 4, 2, 32, {.window = 20}, 1, 16});
        const AttentionTiming timed = bench.time(std::nullopt, 0.001);
        QCOMPARE(timed.refusal, "");
        QVERIFY(timed.microseconds > 0 && timed.nmse > 1e-7 && timed.nmse < 1e-5);

        const AttentionTiming refused = bench.time(kernels::AttentionBackend::Hopper);
        QCOMPARE(refused.refusal, "needs an NVIDIA GPU");
        QCOMPARE(refused.microseconds, 0.0);
    }
};
HEADCHECK_TEST(AttentionBenchTest)

}  // namespace headcheck

#include "attention_bench_test.moc"
