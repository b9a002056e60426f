#include <cmath>
#include <numeric>

#include "tests/kernels/rig/rig.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

class CpuSamplingTest : public QObject {
    Q_OBJECT

    static constexpr int kDraws = 20000;
    std::unique_ptr<Device> cpu_ = openDevice(DeviceKind::Cpu);

    /// One draw for each position.
    std::vector<int32_t> draw(std::vector<float> chances, const Sampling& sampling, int firstSequence = 0) {
        Rig rig(*cpu_);
        std::ranges::transform(chances, chances.begin(), [](float chance) { return std::log(chance); });
        Tensor logits = rig.floats(chances);
        logits.rows = kDraws;
        logits.stride = 0;
        std::vector<int32_t> positions(kDraws);
        std::iota(positions.begin(), positions.end(), 0);
        const Tensor tokens = rig.output(DataType::I32, 1, kDraws);
        cpu_->run(Sample{logits, sampling, rig.ints(positions), 0, kDraws, firstSequence, {}, tokens});
        return cpu_->readInts(tokens);
    }

    /// Within four standard deviations, and exactly where a token is excluded.
    static bool follows(const std::vector<int32_t>& tokens, const std::vector<double>& weights) {
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        for (int token = 0; token < std::ssize(weights); ++token) {
            const double chance = weights[token] / total;
            const auto count = static_cast<double>(std::ranges::count(tokens, token));
            if (std::abs(count - chance * kDraws) > 4 * std::sqrt(kDraws * chance * (1 - chance))) {
                return false;
            }
        }
        return true;
    }

    static double agreement(const std::vector<int32_t>& first, const std::vector<int32_t>& second) {
        return std::inner_product(first.begin(), first.end(), second.begin(), 0.0, std::plus(), std::equal_to()) /
               kDraws;
    }

private slots:
    void drawsFollowTheDistribution() {
        const std::vector<float> chances{0.1F, 0.4F, 0.2F, 0.3F};
        QVERIFY(follows(draw(chances, {1}), {1, 4, 2, 3}));
        QVERIFY(follows(draw(chances, {0.5}), {1, 16, 4, 9}));
        QVERIFY(follows(draw(chances, {1, 3}), {0, 4, 2, 3}));
        QVERIFY(follows(draw(chances, {1, 0, 0.75}), {0, 4, 2, 3}));
        QVERIFY(follows(draw(chances, {1, 3, 0.75}), {0, 4, 0, 3}));
        QVERIFY(follows(draw(chances, {1, 0, 0}), {0, 1, 0, 0}));
    }

    void noiseDependsOnTheSeedAndTheSequence() {
        const std::vector<int32_t> tokens = draw({0.5, 0.5}, {1});
        QCOMPARE(draw({0.5, 0.5}, {1}), tokens);
        QVERIFY(std::abs(agreement(tokens, draw({0.5, 0.5}, {1, 0, 1, 1})) - 0.5) < 0.02);
        QVERIFY(std::abs(agreement(tokens, draw({0.5, 0.5}, {1}, 1)) - 0.5) < 0.02);
    }

    /// Rejection sampling would accept the sum of the smaller chances, 0.9.
    void aDrafterWithTheSameNoiseMostlyAgrees() {
        QVERIFY(agreement(draw({0.5F, 0.3F, 0.2F}, {1}), draw({0.4F, 0.3F, 0.3F}, {1})) > 0.86);
    }

    void greedyTakesTheFirstBestAndReportsBadLogits() {
        Rig rig(*cpu_);
        const Tensor tokens = rig.output(DataType::I32, 1, 3);
        cpu_->run(Sample{.logits = rig.floats({1, 3, 3, 0, NAN, 1, 0, INFINITY, 1}, 3),
                         .tokenOfColumn = rig.ints({10, 20, 30}),
                         .tokens = tokens});
        QCOMPARE(cpu_->readInts(tokens), (std::vector{20, -1, -1}));
    }

    void logProbabilitiesSurviveLargeLogits() {
        Rig rig(*cpu_);
        const Tensor output = rig.output(DataType::F32, 1, 2);
        cpu_->run(LogProbabilities{rig.floats({200, 200 + std::log(3.0F)}), rig.ints({1, 0}), output});
        QVERIFY(relativeError(cpu_->readFloats(output), std::vector{std::log(0.75F), std::log(0.25F)}) < 1e-9);
    }
};
HEADCHECK_TEST(CpuSamplingTest)

}  // namespace headcheck::kernels

#include "sampling_test.moc"
