#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "kernels/devices/devices.h"

namespace headcheck::kernels {

/// A packed format as a checkpoint may have it.
struct FormatCase {
    const char* name;
    WeightFormat format;
    int groupSize = 0;
    bool zeroPoints = false;
    bool shuffled = false;
};

const std::vector<FormatCase>& formatCases();

/// A weight in host memory whose values are about 1 / sqrt(columns).
struct RandomWeight {
    RandomWeight(const FormatCase& kind, int64_t rows, int64_t columns, uint64_t seed);
    RandomWeight(const RandomWeight&) = delete;

    HostWeight host;
    std::vector<uint8_t> data;
    std::vector<float> scales;
    std::vector<uint8_t> smallNumbers;
    std::vector<int32_t> groups;
};

/// Makes a test's tensors on one device, the same on each. Guard bytes, which read as NaN, lie around every tensor and
/// between the rows of a matrix.
class Rig {
public:
    explicit Rig(Device& device) : device(device) {}

    /// Poisoned. `gap` elements lie between its rows.
    Tensor output(DataType type, int64_t rows, int64_t columns, int64_t gap = 8);
    Tensor random(DataType type, int64_t rows, int64_t columns, float low = -1, float high = 1);
    Tensor normWeight(int64_t columns) { return random(DataType::F32, 1, columns, 0.5, 2); }
    Tensor floats(const std::vector<float>& values, int64_t rows = 1);
    Tensor ints(const std::vector<int32_t>& values, int64_t rows = 1);
    Weight* weight(const FormatCase& kind, int64_t rows, int64_t columns, int64_t experts = 1);
    bool guardsIntact();

    Device& device;

private:
    std::vector<OwnedTensor> tensors_;
    std::deque<Weight> weights_;
    uint64_t seed_ = 0;
};

/// The squared error over the expected values' squares; infinite if a value is not finite, or the sizes differ.
double relativeError(std::span<const float> actual, std::span<const float> expected);

/// Runs some operations and returns the tensors that they wrote.
using Scenario = std::function<std::vector<Tensor>(Rig&)>;

/// How the scenario on `device` differs from the CPU's, row by row; empty if it does not. Integers must be equal.
std::string differenceFromCpu(Device& device, const Scenario& scenario, double tolerance);

}  // namespace headcheck::kernels
