#include "engine/weights/weight_loader.h"

#include <QTemporaryDir>
#include <cmath>
#include <numeric>

#include "engine/support/files.h"
#include "kernels/devices/devices.h"
#include "kernels/packing.h"
#include "tests/support/fixtures/fixtures.h"
#include "tests/support/test.h"

namespace headcheck {

class WeightLoaderTest : public QObject {
    Q_OBJECT

    using Floats = std::vector<float>;
    using Format = kernels::WeightFormat;

    QTemporaryDir folder_;
    std::unique_ptr<kernels::Device> device_ = kernels::openDevice(kernels::DeviceKind::Cpu);

    static ModelSpec specWith(const std::string& quantization) {
        return readModelSpec(
            parseJson(R"({"model_type": "gemma4_text", "quantization_config": )" + quantization + "}", "test"));
    }
    std::unique_ptr<WeightSource> checkpointOf(const std::vector<test::TensorBytes>& tensors,
                                               const std::string& quantization = "null") {
        writeFileAtomically(folder_.filePath("model.safetensors").toStdString(), test::safetensorsFile(tensors));
        return openCheckpoint(folder_.path().toStdString(), specWith(quantization));
    }
    static test::TensorBytes counting(const std::string& name, const std::vector<std::int64_t>& shape,
                                      float first = 0) {
        Floats values(std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<>()));
        std::iota(values.begin(), values.end(), first);
        return {name, "F32", shape, test::bytesOf(values)};
    }
    Floats rowsOf(const kernels::Weight& weight) { return device_->readFloats(weight.dense()); }

private slots:
    void stacksSharesOfEveryPlainType() {
        const auto source =
            checkpointOf({counting("a.weight", {2, 3}),
                          {"b.weight", "F16", {1, 3}, test::bytesOf<std::uint16_t>({0, 0xc100, 0x0001})},
                          {"c.weight", "BF16", {1, 3}, test::bytesOf<std::uint16_t>({0, 0x3fc0, 0x4120})}});
        const Share last{1, 2};
        const kernels::Weight weight =
            WeightLoader(*source, *device_)
                .matrix(
                    {{"a", 2, 3, Share{1, 1}, last}, {"b", 1, 3, std::nullopt, last}, {"c", 1, 3, std::nullopt, last}});
        QCOMPARE(rowsOf(weight), (Floats{4, 5, -2.5, 0x1p-24, 1.5, 10}));
    }

    void namesWhatDisagreesWithTheConfig() {
        const auto source =
            checkpointOf({counting("model.layers.0.a.weight", {2, 3}), {"model.b.weight", "I8", {1, 1}, "x"}});
        WeightLoader survey = WeightLoader::survey(*source, *device_);
        VERIFY_CONTAINS(test::errorOf([&] { survey.matrix({{"layers.0.a", 3, 2}}); }),
                        "model.safetensors: the tensor model.layers.0.a.weight has the shape [2, 3], but config.json "
                        "calls for [3, 2]");
        VERIFY_CONTAINS(test::errorOf([&] { survey.vector("norm.weight", 4); }), "lacks the tensor model.norm.weight");
        VERIFY_CONTAINS(test::errorOf([&] { survey.matrix({{"b", 1, 1}}); }), "has the type I8");
    }

    void refusesFormatsThatItWouldRunWrongly() {
        VERIFY_CONTAINS(test::errorOf([&] { checkpointOf({}, R"({"quant_method": "gptq", "bits": 8})"); }),
                        "does not run weights of 8 bits quantized by \"gptq\"");
        VERIFY_CONTAINS(
            test::errorOf([&] { checkpointOf({}, R"({"quant_method": "fp8", "transform_config": {"a": 1}})"); }),
            "rotates the weights");
        const auto source = checkpointOf({counting("a.weight", {1, 1}), counting("a.pre_quant_scale", {1})});
        VERIFY_CONTAINS(test::errorOf([&] { source->shapeOf({.parts = {{"a", 1, 1}}}); }), "scales the layer's input");
    }

    void findsExpertsUnderEveryName_data() {
        QTest::addColumn<bool>("fused");
        QTest::newRow("layers.0.experts.") << true;
        QTest::newRow("layers.0.moe.") << true;
        QTest::newRow("layers.0.moe.experts.") << false;
    }

    void findsExpertsUnderEveryName() {
        QFETCH(bool, fused);
        const std::string start = QTest::currentDataTag();
        const auto source = checkpointOf(
            fused ? std::vector{counting(start + "gate_up_proj", {2, 4, 1}), counting(start + "down_proj", {2, 1, 2})}
                  : std::vector{
                        counting(start + "0.gate_proj.weight", {2, 1}), counting(start + "0.up_proj.weight", {2, 1}, 2),
                        counting(start + "1.gate_proj.weight", {2, 1}, 4),
                        counting(start + "1.up_proj.weight", {2, 1}, 6), counting(start + "0.down_proj.weight", {1, 2}),
                        counting(start + "1.down_proj.weight", {1, 2}, 2)});
        WeightLoader loader(*source, *device_);
        const ExpertWeights second = loader.experts({"layers.0", 2, 1, 2, Share{1, 1}});
        QCOMPARE(rowsOf(second.gateUp), (Floats{1, 3, 5, 7}));
        QCOMPARE(rowsOf(second.down), (Floats{1, 3}));
        QVERIFY(!test::errorOf([&] { loader.experts({"layers.0", 3, 1, 2}); }).empty());
    }

    void readsExpertsThatArePackedInOneTensor() {
        // Each row's nibbles are 9 to 12, which stand for 1 to 4.
        const std::vector<std::uint32_t> words{0x99999999, 0xaaaaaaaa, 0xbbbbbbbb, 0xcccccccc};
        const auto source =
            checkpointOf({{"layers.0.experts.gate_up_proj_packed", "I32", {2, 2, 1}, test::bytesOf(words)},
                          counting("layers.0.experts.gate_up_proj_scale", {2, 2, 1}, 1)},
                         R"({"quant_method": "compressed-tensors", "config_groups": {"all": {"weights":
                                             {"num_bits": 4, "group_size": 32, "symmetric": false}}}})");
        const kernels::Weight weight = source->load({.parts = {{"layers.0.experts.0.gate_proj", 1, 8},
                                                               {"layers.0.experts.0.up_proj", 1, 8},
                                                               {"layers.0.experts.1.gate_proj", 1, 8},
                                                               {"layers.0.experts.1.up_proj", 1, 8}},
                                                     .experts = 2},
                                                    *device_, [](std::size_t) {});
        QVERIFY(weight.shape.format == Format::Int4);
        for (int row = 0; row < 4; ++row) {
            Floats values(128);
            kernels::unpackRow(weight, row / 2, row % 2, values.data());
            QCOMPARE(values[7], static_cast<float>((row + 1) * (row + 1)));
        }
    }

    void widensEightBitIntegers() {
        const auto source = checkpointOf(
            {{"a.weight_packed", "I32", {1, 2}, test::bytesOf<std::uint8_t>({0, 127, 128, 255, 129, 130, 131, 132})},
             counting("a.weight_scale", {1, 2}, 1)},
            R"({"quant_method": "compressed-tensors", "config_groups": {"all": {"weights": {"num_bits": 4, "group_size": 4}}}})");
        QCOMPARE(rowsOf(WeightLoader(*source, *device_).matrix({{"a", 1, 8}})), (Floats{-128, -1, 0, 127, 2, 4, 6, 8}));
        VERIFY_CONTAINS(source->remarks().at(0), "run as bf16");
    }

    void roundsInputsOnlyWhereTheCheckpointDeclaresIt() {
        const std::vector<test::TensorBytes> tensors{{"a.weight", "F8_E4M3", {1, 2}, "88"},
                                                     counting("a.weight_scale", {1}, 1),
                                                     counting("a.input_scale", {1}, 3)};
        const auto shapeWith = [&](const std::string& activations) {
            return checkpointOf(
                       tensors,
                       R"({"quant_method": "compressed-tensors", "config_groups": {"all": {"weights": {"num_bits": 8, "type": "float"}, "input_activations": )" +
                           activations + "}}}")
                ->shapeOf({.parts = {{"a", 1, 2}}});
        };
        QVERIFY(!shapeWith("null").fp8Input);
        QVERIFY(shapeWith(R"({"num_bits": 8})").fp8Input);
        QCOMPARE(shapeWith(R"({"num_bits": 8})").inputScale, 3.0F);
    }

    // None of the libraries behind tests/data/formats writes activation order or gptq_v2.
    void readsGptqInActivationOrder() {
        std::vector<std::int32_t> groups{1, 0, 0, 1, 1, 0, 1, 0};
        const auto open = [&](const std::string& format) {
            return checkpointOf({{"a.qweight", "I32", {1, 8}, test::bytesOf(std::vector<std::uint32_t>(8, 0x76543210))},
                                 {"a.qzeros", "I32", {2, 1}, test::bytesOf<std::uint32_t>({0x11111111, 0x33333333})},
                                 counting("a.scales", {2, 8}, 1),
                                 {"a.g_idx", "I32", {8}, test::bytesOf(groups)}},
                                R"({"quant_method": "gptq", "group_size": 4, "sym": false, "checkpoint_format": )" +
                                    dumpJson(format) + "}");
        };
        const auto firstRow = [&](const std::string& format) {
            return rowsOf(WeightLoader(*open(format), *device_).table({"a", 8, 8, Share{0, 1}}));
        };
        QCOMPARE(firstRow("gptq_v2"), (Floats{-27, 0, 1, 0, 9, 4, 27, 6}));
        QCOMPARE(firstRow("gptq"), (Floats{-36, -1, 0, -9, 0, 3, 18, 5}));
        groups[3] = 2;
        VERIFY_CONTAINS(test::errorOf([&] { firstRow("gptq"); }), "a.g_idx names the group 2, but there are 2");
    }

    void checksADraftersTokenMap() {
        const auto source = checkpointOf({{"d2t", "I64", {3}, test::bytesOf<std::int64_t>({1, 1, 7})}});
        QCOMPARE(source->draftTokenIds(3, 10), (std::vector<std::int32_t>{1, 2, 9}));
        VERIFY_CONTAINS(test::errorOf([&] { source->draftTokenIds(3, 9); }), "out of the vocabulary of 9");
    }

    void aSurveyCountsWhatLoadingTakes() {
        for (const auto& entry : std::filesystem::directory_iterator(test::dataPath("formats"))) {
            const ModelSpec spec = readModelSpec(readModelConfig(entry.path()));
            const MatrixPart part{"layers.0.self_attn.k_proj", spec.layers[0].headSize, spec.hiddenSize};
            const auto checkpoint = openCheckpoint(entry.path(), spec);
            WeightLoader survey = WeightLoader::survey(*checkpoint, *device_);
            survey.matrix({part});
            QCOMPARE(device_->allocatedBytes(), 0U);
            QCOMPARE(WeightLoader(*checkpoint, *device_).matrix({part}).bytes(), survey.bytes());
            if (entry.path().filename() != "auto-round-mixed") {  // Synthetic weights have one width throughout.
                QCOMPARE(WeightLoader(*syntheticWeights(spec), *device_).matrix({part}).bytes(), survey.bytes());
            }
        }
    }

    void aCancelledLoadStopsWithinATensorAndLeavesNothing() {
        const auto source = checkpointOf({{"a.weight", "BF16", {4200, 4096}, std::string(4200 * 4096 * 2, '\0')}});
        std::size_t reported = 0;
        WeightLoader loader(*source, *device_, [&](std::size_t bytes) {
            reported = bytes;
            throw std::runtime_error("stop");
        });
        QCOMPARE(test::errorOf<std::runtime_error>([&] { loader.table({"a", 4200, 4096}); }), "stop");
        QCOMPARE(reported, std::size_t{32} << 20);
        QCOMPARE(device_->allocatedBytes(), 0U);
    }

    void syntheticWeightsFollowTheIgnoreList() {
        const auto source = syntheticWeights(specWith(
            R"({"quant_method": "modelopt", "quant_algo": "NVFP4", "ignore": ["model.layers.1.self_attn*", "re:.*[.]2[.]mlp", "o_proj"]})"));
        const auto formatOf = [&](const char* module) { return source->shapeOf({.parts = {{module, 64, 64}}}).format; };
        for (const char* module :
             {"layers.1.self_attn.q_proj", "layers.2.mlp.up_proj", "layers.3.self_attn.o_proj", "lm_head"}) {
            QVERIFY2(formatOf(module) == Format::Bf16, module);
        }
        for (const char* module : {"layers.11.self_attn.q_proj", "layers.12.mlp.up_proj"}) {
            QVERIFY2(formatOf(module) == Format::Nvfp4, module);
        }
    }

    void syntheticWeightsKeepAnInputsSize() {
        for (const char* quantization : {"null", R"({"quant_method": "fp8"})", R"({"quant_method": "awq"})",
                                         R"({"quant_method": "modelopt", "quant_algo": "NVFP4"})"}) {
            const auto source = syntheticWeights(specWith(quantization));
            const kernels::Weight weight = WeightLoader(*source, *device_).matrix({{"layers.0.mlp.up_proj", 64, 1024}});
            const kernels::OwnedTensor input = device_->allocate(kernels::DataType::F32, 16, 1024);
            const kernels::OwnedTensor output = device_->allocate(kernels::DataType::F32, 16, 64);
            device_->run(kernels::Fill{.target = input, .low = -std::sqrt(3.0F), .high = std::sqrt(3.0F)});
            device_->run(kernels::Product{.input = input, .weight = &weight, .output = output});
            const Floats values = device_->readFloats(output);
            const double squares =
                std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / output.count();
            QVERIFY2(std::abs(squares - 1) < 0.3, quantization);
        }
    }
};

HEADCHECK_TEST(WeightLoaderTest)

}  // namespace headcheck

#include "weight_loader_test.moc"
