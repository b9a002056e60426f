#include "kernels/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace headcheck::kernels {
namespace {

size_t spanBytes(const Tensor& tensor) {
    return tensor.count() == 0 ? 0 : ((tensor.rows - 1) * tensor.stride + tensor.columns) * sizeOf(tensor.type);
}

void uploadRows(Device& device, const Tensor& target, const void* rows) {
    if (target.contiguous()) {
        device.upload(target.data, rows, spanBytes(target));
        return;
    }
    const int64_t rowBytes = target.columns * sizeOf(target.type);
    for (int64_t row = 0; row < target.rows; ++row) {
        device.upload(target.row<char>(row), static_cast<const char*>(rows) + row * rowBytes, rowBytes);
    }
}

}  // namespace

void Device::limit(const DeviceLimits& limits) {
    const auto within = [](auto actual, auto most) { return most > 0 ? std::min(actual, most) : actual; };
    facts_.capability = within(hardware_.capability, limits.capability);
    facts_.sharedMemoryBytes = within(hardware_.sharedMemoryBytes, limits.sharedMemoryBytes);
    facts_.memoryBytes = within(hardware_.memoryBytes, limits.memoryBytes);
    // Hopper's own instructions exist on no later card.
    if (hardware_.capability == 90 && limits.capability > 90) {
        facts_.capability = limits.capability;
    }
}

size_t Device::freeBytes() const {
    return std::min(availableBytes(), facts_.memoryBytes - std::min(allocated_, facts_.memoryBytes));
}

Buffer Device::allocate(size_t bytes) {
    const bool allowed = bytes <= facts_.memoryBytes - std::min(allocated_, facts_.memoryBytes);
    void* memory = allowed ? reserve(std::max<size_t>(bytes, 1)) : nullptr;
    if (memory == nullptr) {
        constexpr double kMebibyte = 1 << 20;
        throw OutOfMemory(fmt::format("{} is out of memory: {:.0f} MiB are needed and {:.0f} MiB are free", facts_.name,
                                      static_cast<double>(bytes) / kMebibyte,
                                      static_cast<double>(freeBytes()) / kMebibyte));
    }
    allocated_ += bytes;
    const auto free = [this, bytes](void* freed) {
        release(freed);
        allocated_ -= bytes;
    };
    return {std::shared_ptr<void>(memory, free), bytes};
}

OwnedTensor Device::allocate(DataType type, int64_t rows, int64_t columns) {
    require(rows >= 0 && columns >= 0, "a tensor's sizes are not negative");
    const Buffer buffer = allocate(rows * columns * sizeOf(type));
    return {buffer.view(type, rows, columns), buffer};
}

void Device::write(const Tensor& target, std::span<const float> values) {
    require(std::ssize(values) == target.count(), "there is a value for each element");
    std::vector<char> converted(values.size() * sizeOf(target.type));
    fromFloats(values.data(), converted.data(), target.type, target.count());
    uploadRows(*this, target, converted.data());
}

void Device::write(const Tensor& target, std::span<const int32_t> values) {
    require(target.type == DataType::I32 && std::ssize(values) == target.count(), "each element has an integer");
    uploadRows(*this, target, values.data());
}

std::vector<float> Device::readFloats(const Tensor& source) {
    std::vector<char> bytes(spanBytes(source));
    download(bytes.data(), source.data, bytes.size());
    std::vector<float> values(source.count());
    for (int64_t row = 0; row < source.rows && source.columns > 0; ++row) {
        toFloats(&bytes[row * source.stride * sizeOf(source.type)], source.type, &values[row * source.columns],
                 source.columns);
    }
    return values;
}

std::vector<int32_t> Device::readInts(const Tensor& source) {
    require(source.type == DataType::I32, "integers are read from I32");
    std::vector<int32_t> values(spanBytes(source) / sizeof(int32_t));
    download(values.data(), source.data, spanBytes(source));
    for (int64_t row = 1; row < source.rows && source.columns > 0; ++row) {
        std::memmove(&values[row * source.columns], &values[row * source.stride], source.columns * sizeof(int32_t));
    }
    values.resize(source.count());
    return values;
}

void Device::run(const Operation& operation) {
    validate(operation);
    execute(operation);
}

}  // namespace headcheck::kernels
