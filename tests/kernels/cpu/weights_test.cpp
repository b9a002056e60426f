#include <cmath>
#include <numeric>

#include "kernels/packing.h"
#include "tests/kernels/rig/rig.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

class CpuWeightsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Device> cpu_ = openDevice(DeviceKind::Cpu);

    /// In double precision, from the checkpoint's own layout.
    static std::vector<float> plainProduct(const std::vector<float>& input, std::span<const HostWeight> parts) {
        std::vector<float> output;
        std::vector<float> weights(parts[0].columns);
        for (auto row = input.begin(); row != input.end(); row += parts[0].columns) {
            for (const HostWeight& part : parts) {
                for (int64_t index = 0; index < part.rows; ++index) {
                    part.dequantizeRow(index, weights.data());
                    output.push_back(static_cast<float>(std::inner_product(weights.begin(), weights.end(), row, 0.0)));
                }
            }
        }
        return output;
    }

    double productError(std::span<const HostWeight> parts, int rows) {
        Rig rig(*cpu_);
        const Weight weight = cpu_->uploadWeight(parts);
        const Product product{rig.random(DataType::F32, rows, weight.shape.columns), &weight,
                              rig.output(DataType::F32, rows, weight.shape.rows)};
        cpu_->run(product);
        const std::vector<float> expected = plainProduct(cpu_->readFloats(product.input), parts);
        return rig.guardsIntact() ? relativeError(cpu_->readFloats(product.output), expected) : INFINITY;
    }

private slots:
    void smallFloatsHaveTheirPublishedValues() {
        QCOMPARE(fromFp8(0x7e), 448.0F);
        QCOMPARE(fromFp8(0x81), -0x1p-9F);
        QVERIFY(std::isnan(fromFp8(0xff)));
        QCOMPARE(toFp8(1e9F), 0x7e);
        QCOMPARE(fromFp8(toFp8(17)), 16.0F);
        QCOMPARE(fromFp8(toFp8(19)), 20.0F);
        for (int bits = 0; bits < 0x7f; ++bits) {
            QCOMPARE(toFp8(-fromFp8(bits)), bits | 0x80);
        }
        QCOMPARE(fromHalf(0xb555), -0.333251953125F);
        QCOMPARE(toHalf(0x1p-24F), 1);
        QCOMPARE(fromBf16(toBf16(257)), 256.0F);
        QCOMPARE(fromBf16(toBf16(259)), 260.0F);
    }

    void hostLayoutsAreAsDescribed() {
        const std::vector<uint8_t> data{0x9f, 0x20};
        const std::vector<float> scales{2, -0.5};
        const std::vector<uint8_t> small{0x40, 3};
        const std::vector<int32_t> groups{1, 0, 0, 1};
        std::vector<float> values(4);
        HostWeight weight{.format = WeightFormat::Int4, .rows = 1, .columns = 4, .data = data.data(), .groupSize = 2};
        weight.scales = scales;
        weight.dequantizeRow(0, values.data());
        QCOMPARE(values, (std::vector<float>{14, 2, 4, 3}));
        weight.groupOfColumn = groups;
        weight.dequantizeRow(0, values.data());
        QCOMPARE(values, (std::vector<float>{-3.5, 2, -16, 3}));
        weight = {.format = WeightFormat::Nvfp4, .rows = 1, .columns = 4, .data = data.data(), .fp8Scales = small};
        weight.globalScale = 3;
        weight.dequantizeRow(0, values.data());
        QCOMPARE(values, (std::vector<float>{-36, -3, 0, 6}));
    }

    void packingLosesNothing() {
        for (const FormatCase& kind : formatCases()) {
            for (const auto& [rows, columns] : {std::pair{1, 400}, {3, 137}, {19, 328}}) {
                const RandomWeight first(kind, 133, columns, 1);
                const RandomWeight second(kind, 23, columns, 2);
                const std::array parts{first.host, second.host};
                QCOMPARE(planPacking(parts, 1).shape.format, kind.format);
                QVERIFY2(productError(parts, rows) < 1e-12, kind.name);
            }
        }
    }

    void partsOfOtherFormatsAreWidened() {
        const RandomWeight first(formatCases()[2], 20, 256, 1);
        const RandomWeight second(formatCases()[4], 12, 256, 2);
        const std::array parts{first.host, second.host};
        QCOMPARE(planPacking(parts, 1).shape.format, WeightFormat::Bf16);
        QVERIFY(productError(parts, 2) < 1e-5);
    }

    void refusesScalesAndGroupsThatDoNotFit() {
        RandomWeight weight(formatCases()[8], 4, 128, 1);
        weight.groups[5] = 2;
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, cpu_->uploadWeight({&weight.host, 1}));
        weight.host.groupOfColumn = {};
        weight.host.scales = weight.host.scales.first(7);
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, cpu_->uploadWeight({&weight.host, 1}));
    }

    void syntheticWeightsHaveTheirSizeAndDeviation() {
        for (const FormatCase& kind : formatCases()) {
            const WeightShape shape{kind.format, 70, 640, 2, kind.groupSize, kind.zeroPoints};
            const Weight weight = cpu_->syntheticWeight(shape, 0.02F, 3);
            QCOMPARE(weight.bytes(), cpu_->weightBytes(shape));
            std::vector<float> values(70 * 640);
            for (int row = 0; row < 70; ++row) {
                unpackRow(weight, 1, row, &values[row * 640]);
            }
            const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
            QVERIFY2(std::abs(std::sqrt(squares / (70 * 640)) - 0.02) < 0.001, kind.name);
            QVERIFY2(std::abs(std::accumulate(values.begin(), values.end(), 0.0) / (70 * 640)) < 0.0005, kind.name);
        }
    }

    void fewRowsGiveTheBitsOfOne() {
        Rig rig(*cpu_);
        for (const int format : {0, 4}) {
            const Product all{rig.random(DataType::F32, 16, 320), rig.weight(formatCases()[format], 40, 320),
                              rig.output(DataType::F32, 16, 40)};
            const Product one{all.input.sliceRows(7, 1), all.weight, rig.output(DataType::F32, 1, 40)};
            cpu_->run(all);
            cpu_->run(one);
            QVERIFY(cpu_->readFloats(one.output) == cpu_->readFloats(all.output.sliceRows(7, 1)));
        }
    }
};
HEADCHECK_TEST(CpuWeightsTest)

}  // namespace headcheck::kernels

#include "weights_test.moc"
