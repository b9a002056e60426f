#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/attention.h"
#include "kernels/device.h"

namespace headcheck {

/// One attention call. The queries are the last of the `keys` positions.
struct AttentionShape {
    std::string_view name;
    int batch = 1;
    int queries = 1;
    int keys = 1;
    int queryHeads = 0;
    int kvHeads = 0;
    int headSize = 0;
    kernels::AttentionMask mask;
    float scale = 1;
    int pageSize = 64;
    kernels::AttentionType cacheType = kernels::AttentionType::Bfloat16;

    /// Operations on the pairs of query and key that the mask leaves.
    double operations() const;
    /// Visible keys and values, queries and outputs, each moved once.
    double bytes() const;
    /// The longer of the two at an H100's measured 690 TFLOP/s and 3,114 GB/s.
    double h100LimitMicroseconds() const;
};

/// The standard shapes, on which other projects' kernels were timed too.
std::span<const AttentionShape> attentionShapes();

struct AttentionTiming {
    kernels::AttentionBackend backend = kernels::AttentionBackend::Reference;
    std::string refusal;  ///< Why there is no time: the backend's reasons, or a wrong result.
    double microseconds = 0;
    double nmse = 0;
};

/// Random inputs of one shape in shuffled pages: enough sets of them that none is still in L2 when its turn comes.
class AttentionBench {
public:
    /// Throws kernels::OutOfMemory.
    AttentionBench(kernels::Device& device, const AttentionShape& shape);

    /// The median time of a call, over about `seconds` of graph replays. The outputs are poisoned before the first
    /// replay and checked after it. Without a backend, it takes the one that a run would.
    AttentionTiming time(std::optional<kernels::AttentionBackend> backend, double seconds = 0.4);

private:
    void* place(std::size_t bytes);
    void* placeRandom(std::size_t count, kernels::AttentionType type, float deviation);
    const std::int32_t* placeIntegers(const std::vector<std::int32_t>& values);
    std::size_t outputBytes() const;

    kernels::Device& device_;
    AttentionShape shape_;
    kernels::AttentionProblem problem_;
    std::vector<kernels::Buffer> memory_;
    std::vector<kernels::AttentionTensors> sets_;
};

/// Times the standard shape of this `name`, or all without one. One that does not fit in memory is reported as refused.
void benchAttention(kernels::Device& device, std::optional<kernels::AttentionBackend> backend, std::string_view name,
                    const std::function<void(const AttentionShape&, const AttentionTiming&)>& report);

}  // namespace headcheck
