#include "engine/measure/attention_bench.h"

#include <cmath>

#include "kernels/devices/devices.h"
#include "tests/support/test.h"

namespace headcheck {

class AttentionBenchTest : public QObject {
    Q_OBJECT

private slots:
    void countsAsThePeersWereCounted() {
        const std::vector<double> limits{796.9, 12748.7, 174.3, 771.9, 21.6, 172.4, 345.1,
                                         5.4,   86.4,    21.9,  5.6,   43.2, 10.9};
        QCOMPARE(attentionContests().size(), limits.size());
        for (std::size_t i = 0; i < limits.size(); ++i) {
            QVERIFY(std::abs(attentionContests()[i].shape.h100LimitMicroseconds() - limits[i]) < 0.051);
        }
        QCOMPARE(attentionContests()[0].shape.operations(), 549890031616.0);
        QCOMPARE(attentionContests()[0].shape.bytes(), 301989888.0);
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
