#include "engine/server/device_pool.h"

#include <fmt/format.h>

#include "engine/runtime/run_failure.h"
#include "engine/support/installation.h"
#include "engine/support/text.h"
#include "kernels/devices/devices.h"

namespace headcheck {
namespace {

constexpr int kCpu = -1;

const kernels::GpuSurvey& gpuSurvey() {
    static const kernels::GpuSurvey survey = kernels::surveyGpus();
    return survey;
}

int gpuNumberOf(const std::string& device) {
    const auto count = std::ssize(gpuSurvey().gpus);
    if (device == "cpu" || (device == "auto" && count == 0)) {
        return kCpu;
    }
    std::optional<std::int64_t> number = 0;
    if (device != "auto" && device != "cuda") {
        number = device.starts_with("cuda:") ? parseInteger(device.substr(5)) : std::nullopt;
    }
    if (!number || *number < 0) {
        throw RunFailure(ErrorKind::BadRequest, fmt::format("'{}' is not a device: use cpu, cuda or cuda:N.", device));
    }
    if (*number >= count) {
        throw RunFailure(
            ErrorKind::Refused,
            count == 0 ? gpuSurvey().problem : fmt::format("There is no GPU {}: this machine has {}.", *number, count),
            "Run on the CPU, or on another host. `headcheck doctor` says what was found.");
    }
    return static_cast<int>(*number);
}

}  // namespace

Hello describeMachine() {
    Hello hello{.version = std::string(headcheckVersion()), .cudaProblem = gpuSurvey().problem};
    for (const kernels::DeviceFacts& gpu : gpuSurvey().gpus) {
        hello.devices.push_back(
            {fmt::format("cuda:{}", gpu.index), gpu.name, gpu.capability, static_cast<std::int64_t>(gpu.memoryBytes)});
    }
    const kernels::DeviceFacts cpu = kernels::openDevice(kernels::DeviceKind::Cpu)->hardware();
    hello.devices.push_back({"cpu", cpu.name, 0, static_cast<std::int64_t>(cpu.memoryBytes)});
    return hello;
}

kernels::Device& DevicePool::open(int gpu, const PretendedGpu& asGpu) {
    std::unique_ptr<kernels::Device>& device = devices_[gpu];
    if (!device) {
        device = gpu == kCpu ? kernels::openDevice(kernels::DeviceKind::Cpu)
                             : kernels::openDevice(kernels::DeviceKind::Cuda, gpu);
    }
    kernels::DeviceLimits limits;
    if (!asGpu.name.empty()) {
        limits.memoryBytes = asGpu.memoryBytes;
        limits.capability = gpu == kCpu ? 0 : asGpu.computeCapability;
        limits.sharedMemoryBytes = gpu == kCpu ? 0 : asGpu.sharedMemoryBytes;
    }
    device->limit(limits);
    return *device;
}

kernels::Device& DevicePool::first(const RunRequest& request) {
    return open(gpuNumberOf(request.device), request.asGpu);
}

std::vector<kernels::Device*> DevicePool::place(const RunRequest& request, bool syntheticWeights) {
    const int firstGpu = gpuNumberOf(request.device);
    const bool enoughGpus = firstGpu != kCpu && firstGpu + request.ranks <= std::ssize(gpuSurvey().gpus);
    RankPlacement placement = request.placement;
    if (placement == RankPlacement::Automatic) {
        placement = enoughGpus         ? RankPlacement::Devices
                    : syntheticWeights ? RankPlacement::OneRank
                                       : RankPlacement::OneDevice;
    }
    if (placement == RankPlacement::Devices && request.ranks > 1 && !enoughGpus) {
        throw RunFailure(
            ErrorKind::Refused,
            fmt::format("{} ranks need as many GPUs, and this machine has {}.", request.ranks, gpuSurvey().gpus.size()),
            "Time one rank's share alone, or run all ranks on one device.");
    }
    std::vector<kernels::Device*> devices(placement == RankPlacement::OneRank ? 1 : request.ranks);
    for (int rank = 0; rank < std::ssize(devices); ++rank) {
        devices[rank] = &open(firstGpu + (placement == RankPlacement::Devices ? rank : 0), request.asGpu);
    }
    return devices;
}

}  // namespace headcheck
