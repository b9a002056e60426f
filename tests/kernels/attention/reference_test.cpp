#include <cmath>

#include "kernels/devices/devices.h"
#include "tests/kernels/attention/attention_rig.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

class ReferenceTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Device> cpu_ = openDevice(DeviceKind::Cpu);

private slots:
    void matchesTheDefinition() {
        const AttentionMask masks[] = {{},
                                       {.window = 1},
                                       {.window = 20},
                                       {.window = 20, .images = 1},
                                       {.images = 1},
                                       {.causal = false},
                                       {.causal = false, .window = 7},
                                       {.window = 19, .windowFromFirstQuery = true},
                                       {.causal = false, .window = 19, .windowFromFirstQuery = true}};
        for (const AttentionMask& mask : masks) {
            for (const AttentionType cache :
                 {AttentionType::Float32, AttentionType::Bfloat16, AttentionType::Float16, AttentionType::Fp8}) {
                AttentionCase given{6, 2, 20, 13, {13, 101, 0, 5, 47}, mask, 16, cache, AttentionType::Float32};
                if (cache != AttentionType::Float32) {
                    given.ragged = {13, 1, 0, 7, 4};
                    given.interleaved = cache != AttentionType::Fp8;
                }
                const AttentionRig rig(given);
                const AttentionRig::Result result = rig.run(*cpu_, AttentionBackend::Reference);
                QVERIFY2(worstRowError(result.output, rig.byDefinition(), 20) < 1e-10, given.name().c_str());
                QVERIFY(result.guardsIntact);
                QCOMPARE(result.reported.nmse, 0.0);
            }
        }
    }

    void reportsTheRoundingOfItsOutput() {
        const AttentionRig rig({.queries = 3, .lengths = {90}});
        const AttentionRig::Result result = rig.run(*cpu_, AttentionBackend::Reference, 40);
        QVERIFY(worstRowError(result.output, rig.byDefinition(), 64) < 1e-5);
        QVERIFY(result.reported.nmse > 1e-7 && result.reported.nmse < 1e-5);
    }

    void measuresAWrongOutput() {
        const std::vector<float> query{1, 1};
        const std::vector<float> pool(32, 2);
        const std::int32_t page = 0;
        const std::int32_t length = 3;
        std::vector<float> output{2, 3};
        const AttentionProblem problem{
            1, 1, 3, 1, 1, 2, 1, {}, {AttentionType::Float32, 16, 1, 1}, AttentionType::Float32};
        const AttentionTensors tensors{query.data(), 0,  output.data(), pool.data(), pool.data(),
                                       {},           {}, &page,         &length};
        QVERIFY(std::abs(attentionError(problem, tensors, {}).nmse - 0.125) < 1e-6);
        QVERIFY(std::abs(attentionError(problem, tensors, {}).maxAbs - 1) < 1e-6);
        output[0] = NAN;
        QVERIFY(std::isinf(attentionError(problem, tensors, {}).nmse));
        QVERIFY(std::isinf(worstRowError(output, {2, 2}, 2)));
    }
};
HEADCHECK_TEST(ReferenceTest)

}  // namespace headcheck::kernels

#include "reference_test.moc"
