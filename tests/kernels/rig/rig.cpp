#include "tests/kernels/rig/rig.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace headcheck::kernels {
namespace {

constexpr int64_t kGuardBytes = 512;
constexpr uint8_t kPoison = 0xff;

}  // namespace

const std::vector<FormatCase>& formatCases() {
    static const std::vector<FormatCase> cases{
        {"bf16", WeightFormat::Bf16},
        {"fp8 by channel", WeightFormat::Fp8},
        {"fp8 by block", WeightFormat::Fp8, 128},
        {"int4 by channel", WeightFormat::Int4},
        {"int4 by 128", WeightFormat::Int4, 128},
        {"int4 by 64 with zeros", WeightFormat::Int4, 64, true},
        {"int4 by 32 with zeros", WeightFormat::Int4, 32, true},
        {"int4 by 48", WeightFormat::Int4, 48},
        {"int4 in activation order", WeightFormat::Int4, 64, true, true},
        {"nvfp4", WeightFormat::Nvfp4},
    };
    return cases;
}

RandomWeight::RandomWeight(const FormatCase& kind, int64_t rows, int64_t columns, uint64_t seed)
    : host{.format = kind.format, .rows = rows, .columns = columns, .groupSize = kind.groupSize} {
    std::minstd_rand random(seed + 1);
    const auto uniform = [&](float low, float high) { return std::uniform_real_distribution(low, high)(random); };
    const float size = 1 / std::sqrt(static_cast<float>(columns));
    const bool bf16 = kind.format == WeightFormat::Bf16;
    const bool fp8 = kind.format == WeightFormat::Fp8;
    data.resize(rows * (bf16 ? 2 * columns : fp8 ? columns : ceilDiv(columns, 2)));
    for (size_t index = 0; index < data.size(); index += bf16 ? 2 : 1) {
        const int bits = bf16  ? toBf16(uniform(-2, 2) * size)
                         : fp8 ? toFp8(uniform(-1, 1) * (index % 3 == 0 ? 448.0F : 0.05F))
                               : static_cast<int>(random() >> 8);
        data[index + (bf16 ? 1 : 0)] = bits >> 8;
        data[index] = bits & 0xff;
    }
    host.data = data.data();
    host.blockRows = fp8 && kind.groupSize > 0 ? kind.groupSize : 1;
    scales.resize(ceilDiv(rows, host.blockRows) * host.groups());
    for (float& scale : scales) {
        scale = fromHalf(toHalf(uniform(0.1F, 0.4F) * size)) * (fp8 ? 0x1p-5F : random() % 3 == 0 ? -1.0F : 1.0F);
    }
    host.scales = scales;
    smallNumbers.resize(rows * host.groups());
    for (uint8_t& number : smallNumbers) {
        number = kind.zeroPoints ? random() % 17 : toFp8(uniform(0, 448));
    }
    host.zeros = kind.zeroPoints ? smallNumbers : std::span<const uint8_t>();
    host.fp8Scales = smallNumbers;
    host.globalScale = size * uniform(0.001F, 0.002F);
    for (int column = 0; kind.shuffled && column < columns; ++column) {
        groups.push_back(column / kind.groupSize);
    }
    std::shuffle(groups.begin(), groups.end(), std::minstd_rand(columns));
    host.groupOfColumn = groups;
}

Tensor Rig::output(DataType type, int64_t rows, int64_t columns, int64_t gap) {
    const Buffer buffer = device.allocate(rows * (columns + gap) * sizeOf(type) + 2 * kGuardBytes);
    device.fillBytes(buffer.data(), kPoison, buffer.bytes());
    tensors_.push_back({buffer.view(type, rows, columns + gap, kGuardBytes).sliceColumns(0, columns), buffer});
    return tensors_.back();
}

Tensor Rig::random(DataType type, int64_t rows, int64_t columns, float low, float high) {
    const Tensor tensor = output(type, rows, columns);
    device.run(Fill{tensor, low, high, ++seed_});
    return tensor;
}

Tensor Rig::floats(const std::vector<float>& values, int64_t rows) {
    const Tensor tensor = output(DataType::F32, rows, std::ssize(values) / rows);
    device.write(tensor, values);
    return tensor;
}

Tensor Rig::ints(const std::vector<int32_t>& values, int64_t rows) {
    const Tensor tensor = output(DataType::I32, rows, std::ssize(values) / rows, 0);
    device.write(tensor, values);
    return tensor;
}

Weight* Rig::weight(const FormatCase& kind, int64_t rows, int64_t columns, int64_t experts) {
    const RandomWeight made(kind, experts * rows, columns, ++seed_);
    return &weights_.emplace_back(device.uploadWeight({&made.host, 1}, experts));
}

bool Rig::guardsIntact() {
    return std::ranges::all_of(tensors_, [&](const OwnedTensor& tensor) {
        std::vector<uint8_t> bytes(tensor.buffer.bytes());
        device.download(bytes.data(), tensor.buffer.data(), bytes.size());
        for (int64_t row = 0; row < tensor.rows; ++row) {
            std::fill_n(&bytes[kGuardBytes + row * tensor.stride * sizeOf(tensor.type)],
                        tensor.columns * sizeOf(tensor.type), kPoison);
        }
        return std::ranges::count(bytes, kPoison) == std::ssize(bytes);
    });
}

double relativeError(std::span<const float> actual, std::span<const float> expected) {
    double error = 0;
    double squares = 1e-30;
    for (size_t index = 0; index < std::min(actual.size(), expected.size()); ++index) {
        error += std::pow(double{actual[index]} - expected[index], 2);
        squares += std::pow(expected[index], 2);
    }
    return actual.size() == expected.size() && std::isfinite(error) ? error / squares : INFINITY;
}

std::string differenceFromCpu(Device& device, const Scenario& scenario, double tolerance) {
    static const std::unique_ptr<Device> cpu = openDevice(DeviceKind::Cpu);
    Rig tested(device);
    Rig reference(*cpu);
    const std::vector<Tensor> results = scenario(tested);
    const std::vector<Tensor> references = scenario(reference);
    for (size_t index = 0; index < results.size(); ++index) {
        const Tensor& result = results[index];
        if (result.type == DataType::I32) {
            if (device.readInts(result) != cpu->readInts(references[index])) {
                return fmt::format("the integers of result {} differ", index);
            }
            continue;
        }
        const std::vector<float> actual = device.readFloats(result);
        const std::vector<float> expected = cpu->readFloats(references[index]);
        for (int64_t first = 0; first < result.count(); first += result.columns) {
            const double error = relativeError(std::span(actual).subspan(first, result.columns),
                                               std::span(expected).subspan(first, result.columns));
            if (!(error <= tolerance)) {
                return fmt::format("row {} of result {} is off by {:.3g}; it starts with {}, not {}",
                                   first / result.columns, index, error, actual[first], expected[first]);
            }
        }
    }
    if (results.empty()) {
        return "the scenario has no result";
    }
    return tested.guardsIntact() && reference.guardsIntact() ? "" : "guard bytes were overwritten";
}

}  // namespace headcheck::kernels
