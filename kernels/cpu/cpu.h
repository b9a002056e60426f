#pragma once

// The operations on the CPU, in fp32. They are also the yardstick for the CUDA kernels.

#include <memory>
#include <vector>

#include "kernels/device.h"

namespace headcheck::kernels::cpu {

std::unique_ptr<Device> openDevice();

void run(const Fill& fill);
void run(const Gather& gather);
void run(const Product& product);
void run(const AddNorm& norm);
void run(const RotateAndCache& rotate);
void run(const Experts& experts);
void run(const ClusteredHead& head);
void run(const Suppress& suppress);
void run(const Sample& sample);
void run(const LogProbabilities& log);
void run(const BeginStep& step);
void run(const Accept& step);

/// `product` with one expert's matrix.
void multiply(const Product& product, int64_t expert);

/// Fewer elements than this are not worth waking the threads for: on a busy machine, each wait for one that has no core
/// costs a time slice.
constexpr int64_t kParallelElements = 1 << 18;

inline std::vector<float> loadRow(const Tensor& tensor, int64_t row) {
    std::vector<float> values(tensor.columns);
    toFloats(tensor.row<char>(row), tensor.type, values.data(), tensor.columns);
    return values;
}

inline void storeRow(const Tensor& tensor, int64_t row, const float* values) {
    fromFloats(values, tensor.row<char>(row), tensor.type, tensor.columns);
}

}  // namespace headcheck::kernels::cpu
