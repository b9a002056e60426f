#include "engine/measure/attention_bench.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/attention/mask.h"
#include "kernels/numbers.h"

namespace headcheck {
namespace {

constexpr double kRotatedBytes = 256 << 20;  // five times an H100's L2
constexpr double kH100OperationsPerMicrosecond = 690e6;
constexpr double kH100BytesPerMicrosecond = 3114e3;
constexpr double kWorstAttentionNmse = 1e-4;

// The two kinds of layer in Gemma-4 31B, and its drafters'. A page has the same bytes in each, as in vLLM.
AttentionShape fullShape(std::string_view name, int batch, int queries, int keys) {
    return {name, batch, queries, keys, 32, 4, 512, {}, 1, 32};
}

AttentionShape slidingShape(std::string_view name, int batch, int queries, int keys) {
    return {name, batch, queries, keys, 32, 16, 256, {.window = 1024}, 1, 16};
}

AttentionShape draftShape(std::string_view name, int block, int queryHeads, int kvHeads, int headSize, int pageSize) {
    const float scale = 1 / std::sqrt(static_cast<float>(headSize));
    return {name, 1, block, 8192, queryHeads, kvHeads, headSize, {.causal = false}, scale, pageSize};
}

/// Sliding layers hold only their window, as in a run. Image blocks are left out.
kernels::AttentionProblem problemOfShape(const AttentionShape& shape) {
    kernels::AttentionProblem problem{shape.batch,   shape.queries,  shape.keys,  shape.queryHeads,
                                      shape.kvHeads, shape.headSize, shape.scale, shape.mask};
    problem.mask.images = 0;
    const auto pages =
        static_cast<int>(kernels::ceilDiv(kernels::attention::mostKeysSeen(problem, shape.queries), shape.pageSize));
    problem.cache = {shape.cacheType, shape.pageSize, pages, pages * shape.batch};
    return problem;
}

double medianReplayMilliseconds(kernels::Device& device, const kernels::Graph& replay, int count) {
    std::vector<std::unique_ptr<kernels::Stopwatch>> watches(count);
    std::ranges::generate(watches, [&] { return device.stopwatch(); });
    replay();  // so that the first timed one is queued behind work too
    for (const auto& watch : watches) {
        watch->start();
        replay();
        watch->stop();
    }
    std::vector<double> times(count);
    std::ranges::transform(watches, times.begin(), [](const auto& watch) { return watch->milliseconds(); });
    std::ranges::sort(times);
    return times[count / 2];
}

}  // namespace

double AttentionShape::operations() const {
    const kernels::AttentionProblem problem = problemOfShape(*this);
    double pairs = 0;
    for (int token = 0; token < queries; ++token) {
        const auto [first, end] = kernels::attention::visibleKeys(problem, {}, 0, keys, queries, token);
        pairs += end - first;
    }
    return 4 * pairs * batch * queryHeads * headSize;
}

double AttentionShape::bytes() const {
    const double seen = kernels::attention::mostKeysSeen(problemOfShape(*this), queries);
    return 2.0 * batch * headSize * (seen * kvHeads * kernels::bytesOf(cacheType) + 2.0 * queries * queryHeads);
}

double AttentionShape::h100LimitMicroseconds() const {
    return std::max(operations() / kH100OperationsPerMicrosecond, bytes() / kH100BytesPerMicrosecond);
}

std::span<const AttentionShape> attentionShapes() {
    static const std::vector<AttentionShape> shapes{
        fullShape("full512_prefill_4k", 1, 4096, 4096),        fullShape("full512_prefill_16k", 1, 16384, 16384),
        slidingShape("slide256_prefill_4k", 1, 4096, 4096),    slidingShape("slide256_prefill_16k", 1, 16384, 16384),
        fullShape("full512_decode_b1_8k", 1, 1, 8192),         fullShape("full512_decode_b1_64k", 1, 1, 65536),
        fullShape("full512_decode_b16_8k", 16, 1, 8192),       slidingShape("slide256_decode_b1", 1, 1, 8192),
        slidingShape("slide256_decode_b16", 16, 1, 8192),      fullShape("full512_verify16_8k", 1, 16, 8192),
        slidingShape("slide256_verify16_8k", 1, 16, 8192),     draftShape("draft256_block8_8k", 8, 32, 16, 256, 16),
        draftShape("draft128_block16_8k", 16, 64, 8, 128, 64),
    };
    return shapes;
}

AttentionBench::AttentionBench(kernels::Device& device, const AttentionShape& shape)
    : device_(device), shape_(shape), problem_(problemOfShape(shape)) {
    const kernels::AttentionDevice target = device.attentionDevice();
    const kernels::KvLayout& cache = problem_.cache;
    const std::size_t queryCount = std::size_t{1} * shape.batch * shape.queries * shape.queryHeads * shape.headSize;
    const std::size_t poolCount = std::size_t{1} * cache.poolPages * cache.pageSize * shape.kvHeads * shape.headSize;
    const float queryDeviation = 2 / (shape.scale * std::sqrt(static_cast<float>(shape.headSize)));  // 2 in the scores

    void* workspace = place(kernels::attentionWorkspaceBytes(target));
    const std::int32_t* lengths = placeIntegers(std::vector<std::int32_t>(shape.batch, shape.keys));
    std::vector<std::int32_t> pages(cache.poolPages);
    std::iota(pages.begin(), pages.end(), 0);
    std::mt19937 random(1);
    const int sets = target.cuda ? std::clamp(static_cast<int>(std::ceil(kRotatedBytes / shape.bytes())), 2, 256) : 1;
    for (int set = 0; set < sets; ++set) {
        std::ranges::shuffle(pages, random);
        sets_.push_back({.query = placeRandom(queryCount, problem_.activations, queryDeviation),
                         .output = place(outputBytes()),
                         .keys = placeRandom(poolCount, cache.type, 1),
                         .values = placeRandom(poolCount, cache.type, 1),
                         .pageTable = placeIntegers(pages),
                         .lengths = lengths,
                         .workspace = workspace});
    }
}

AttentionTiming AttentionBench::time(std::optional<kernels::AttentionBackend> backend, double seconds) {
    const kernels::AttentionDevice target = device_.attentionDevice();
    AttentionTiming timing{.backend = backend ? *backend : kernels::bestAttentionBackend(problem_, target)};
    timing.refusal = fmt::to_string(fmt::join(kernels::supports(timing.backend, problem_, target), "; "));
    if (!timing.refusal.empty()) {
        return timing;
    }
    // Short calls are replayed at least 16 at a time, which spreads the cost of starting the graph.
    const bool brief = shape_.operations() / kH100OperationsPerMicrosecond < shape_.h100LimitMicroseconds();
    const auto calls = static_cast<int>(kernels::roundUp(brief && target.cuda ? 16 : 1, std::ssize(sets_)));
    kernels::attend(timing.backend, problem_, sets_.front(), target);  // loads the kernels
    const kernels::Graph replay = device_.capture([&] {
        for (int call = 0; call < calls; ++call) {
            kernels::attend(timing.backend, problem_, sets_[call % sets_.size()], target);
        }
    });

    for (const kernels::AttentionTensors& set : sets_) {
        device_.fillBytes(set.output, 0xff, outputBytes());
    }
    const double once = medianReplayMilliseconds(device_, replay, 1);
    for (const kernels::AttentionTensors* set : {&sets_.front(), &sets_.back()}) {
        timing.nmse = std::max(timing.nmse, kernels::attentionError(problem_, *set, target, 61).nmse);
    }
    if (!(timing.nmse <= kWorstAttentionNmse)) {
        timing.refusal = fmt::format("wrong result: NMSE {:.2g}", timing.nmse);
        return timing;
    }
    const auto replays = static_cast<int>(std::clamp(1e3 * seconds / once, 3.0, 500.0));
    timing.microseconds = 1e3 * medianReplayMilliseconds(device_, replay, replays) / calls;
    return timing;
}

void* AttentionBench::place(std::size_t bytes) {
    return memory_.emplace_back(device_.allocate(bytes)).data();
}

/// Normal numbers, from one block that repeats. Its length is a prime, so nearby rows differ; and each tensor steps
/// through it at its own pace, so no key equals a query.
void* AttentionBench::placeRandom(std::size_t count, kernels::AttentionType type, float deviation) {
    static const std::vector<float> normal = [] {
        std::vector<float> numbers(500'009);
        std::ranges::generate(numbers, [random = std::mt19937(2), draw = std::normal_distribution<float>()]() mutable {
            return draw(random);
        });
        return numbers;
    }();
    const std::size_t width = kernels::bytesOf(type);
    std::vector<float> numbers(std::min(count, normal.size()));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        numbers[i] = deviation * normal[i * (memory_.size() + 1) % normal.size()];
    }
    std::vector<char> block(numbers.size() * width);
    using enum kernels::DataType;
    kernels::fromFloats(numbers.data(), block.data(), width == 4 ? F32 : width == 2 ? Bf16 : Fp8, std::ssize(numbers));

    char* data = static_cast<char*>(place(count * width));
    for (std::size_t done = 0; done < count * width; done += block.size()) {
        device_.upload(data + done, block.data(), std::min(block.size(), count * width - done));
    }
    return data;
}

const std::int32_t* AttentionBench::placeIntegers(const std::vector<std::int32_t>& values) {
    void* data = place(values.size() * sizeof(std::int32_t));
    device_.upload(data, values.data(), values.size() * sizeof(std::int32_t));
    return static_cast<const std::int32_t*>(data);
}

std::size_t AttentionBench::outputBytes() const {
    return std::size_t{1} * shape_.batch * shape_.queries * shape_.queryHeads * shape_.headSize *
           kernels::bytesOf(problem_.activations);
}

void benchAttention(kernels::Device& device, std::optional<kernels::AttentionBackend> backend, std::string_view name,
                    const std::function<void(const AttentionShape&, const AttentionTiming&)>& report) {
    for (const AttentionShape& shape : attentionShapes()) {
        if (!name.empty() && shape.name != name) {
            continue;
        }
        AttentionTiming timing;
        try {
            timing = AttentionBench(device, shape).time(backend);
        } catch (const kernels::OutOfMemory& error) {
            timing = {.backend = backend.value_or(timing.backend), .refusal = error.what()};
        }
        report(shape, timing);
    }
}

}  // namespace headcheck
