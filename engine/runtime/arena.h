#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/device.h"

namespace headcheck {

/// Hands out a run's tensors and keeps them alive. One that only counts hands out empty tensors, so that the code which
/// allocates a run also says beforehand what it will take.
class Arena {
public:
    enum class Mode { Allocate, Count };

    Arena(kernels::Device& device, Mode mode) : device_(&device), mode_(mode) {}

    kernels::Device& device() const { return *device_; }
    std::size_t bytes() const { return bytes_; }

    kernels::Tensor take(kernels::DataType type, std::int64_t rows, std::int64_t columns) {
        bytes_ += rows * columns * kernels::sizeOf(type);
        if (mode_ == Mode::Count || rows * columns == 0) {
            return {};
        }
        return held_.emplace_back(device_->allocate(type, rows, columns));
    }

    kernels::Tensor integers(std::int64_t count) { return take(kernels::DataType::I32, 1, count); }

private:
    kernels::Device* device_;
    Mode mode_;
    std::size_t bytes_ = 0;
    std::vector<kernels::OwnedTensor> held_;
};

}  // namespace headcheck
