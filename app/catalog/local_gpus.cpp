#include "app/catalog/local_gpus.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "app/catalog/system_library.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// NVML's nvmlMemory_t. Its header comes with the toolkit, which a build need not have.
struct NvmlMemory {
    unsigned long long total = 0;
    unsigned long long free = 0;
    unsigned long long used = 0;
};

struct ListedGpu {
    Gpu gpu;
    std::string uuid;
};

template <typename... Arguments>
bool callNvml(const SystemLibrary& nvml, const char* name, Arguments... arguments) {
    auto* function = nvml.function<int(Arguments...)>(name);
    return function != nullptr && function(arguments...) == 0;
}

std::string nvmlText(const SystemLibrary& nvml, const char* name, void* device) {
    constexpr unsigned kLongest = 96;
    std::array<char, kLongest + 1> text{};
    return callNvml(nvml, name, device, text.data(), kLongest) ? text.data() : "";
}

ListedGpu describeDevice(const SystemLibrary& nvml, void* device, const GpuTable& table) {
    const std::string name = nvmlText(nvml, "nvmlDeviceGetName", device);
    int major = 0;
    int minor = 0;
    callNvml(nvml, "nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
    NvmlMemory memory;
    // A GPU that shares the host's memory refuses this query.
    const bool integrated = !callNvml(nvml, "nvmlDeviceGetMemoryInfo", device, &memory);
    const std::int64_t bytes =
        integrated ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) : static_cast<std::int64_t>(memory.total);
    const bool listed = std::ranges::find(table.all(), name, &Gpu::name) != table.all().end();
    Gpu gpu = listed ? table.find(name, bytes / kMib).gpu : genericGpu(name, major * 10 + minor, bytes);
    gpu.integrated = integrated;
    return {gpu, nvmlText(nvml, "nvmlDeviceGetUUID", device)};
}

}  // namespace

std::vector<Gpu> findLocalGpus(const GpuTable& table, const char* library) {
    const SystemLibrary nvml(library);
    if (!callNvml(nvml, "nvmlInit_v2")) {
        return {};
    }
    unsigned count = 0;
    callNvml(nvml, "nvmlDeviceGetCount_v2", &count);
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    const std::vector<std::string_view> wanted = splitAt(visible != nullptr ? visible : "", ',');
    std::vector<Gpu> gpus;
    for (unsigned index = 0; index < count; ++index) {
        void* device = nullptr;
        if (!callNvml(nvml, "nvmlDeviceGetHandleByIndex_v2", index, &device)) {
            continue;
        }
        const ListedGpu listed = describeDevice(nvml, device, table);
        if (visible == nullptr || std::ranges::any_of(wanted, [&](std::string_view word) {
                return parseInteger(trimmed(word)) == index ||
                       (word.starts_with("GPU-") && listed.uuid.starts_with(word));
            })) {
            gpus.push_back(listed.gpu);
        }
    }
    callNvml(nvml, "nvmlShutdown");
    return gpus;
}

}  // namespace headcheck
