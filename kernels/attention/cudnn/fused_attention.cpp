// cuDNN's fused attention. It has no call for it: it recognizes a graph of products, masks and a softmax, and only if
// they are written in the order that it expects.

#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/cudnn/graph.h"
#include "kernels/attention/cudnn/straighten.h"
#include "kernels/attention/flash_call.h"
#include "kernels/attention/gpu.h"
#include "kernels/attention/mask.h"
#include "kernels/errors.h"

namespace headcheck::kernels::attention {
namespace cudnn {
namespace {

constexpr auto kBf16 = CUDNN_DATA_BFLOAT16;
constexpr auto kFloat = CUDNN_DATA_FLOAT;
constexpr auto kInteger = CUDNN_DATA_INT32;
constexpr auto kBoolean = CUDNN_DATA_BOOLEAN;

enum Input : std::int64_t {
    kQuery = 1,
    kOutput,
    kKeyPool,
    kValuePool,
    kKeyTable,
    kValueTable,
    kKeyCounts,
    kQueryCounts,
    kScale,
    kPaddedScore,
    kAheadScore,
    kReachAhead,
    kBehindScore,
    kWindow
};

/// One query is its sequence's last, so nothing is ahead of it. cuDNN knows a window only beside that mask, though.
bool masksAhead(const AttentionProblem& problem) {
    const bool causalWindow = problem.mask.causal && problem.mask.window > 0;
    return causalWindow || (problem.queries > 1 && (problem.mask.causal || problem.mask.window > 0));
}

int straightPagesOf(const AttentionProblem& problem) {
    const int keys = mostKeysSeen(problem, problem.queries) + (problem.mask.window > 0 ? problem.cache.pageSize : 0);
    return static_cast<int>(ceilDiv(roundUp(std::max(keys, problem.queries), 128), problem.cache.pageSize));
}

/// The start of the workspace holds the page table and the two lists of counts, each aligned to 256 bytes.
std::int64_t countsBytes(const AttentionProblem& problem) {
    return roundUp(4 * problem.batch, 256);
}

std::int64_t tablesBytes(const AttentionProblem& problem) {
    return 2 * countsBytes(problem) + roundUp(std::int64_t{4} * problem.batch * straightPagesOf(problem), 256);
}

Value masked(GraphBuilder& graph, const AttentionProblem& problem, Value scores, const Value& queries,
             const Value& keys) {
    const auto index = [&](int axis, cudnnDataType_t type) {
        return graph.apply(CUDNN_POINTWISE_GEN_INDEX, type, {scores}, graph.temporary(kInteger, scores.sizes), axis);
    };
    const auto add = [&](const Value& a, const Value& b) { return graph.apply(CUDNN_POINTWISE_ADD, kInteger, {a, b}); };
    const auto sub = [&](const Value& a, const Value& b) { return graph.apply(CUDNN_POINTWISE_SUB, kInteger, {a, b}); };
    const auto keepIf = [&](cudnnPointwiseMode_t test, const Value& a, const Value& b, Input otherwise) {
        const Value kept = graph.apply(test, kBoolean, {a, b});
        scores = graph.apply(CUDNN_POINTWISE_BINARY_SELECT, kFloat, {scores, graph.scalar(otherwise, kFloat), kept});
    };

    const Value realRow = graph.apply(CUDNN_POINTWISE_CMP_LT, kBoolean, {index(2, kInteger), queries});
    const Value realColumn = graph.apply(CUDNN_POINTWISE_CMP_LT, kBoolean, {index(3, kInteger), keys});
    keepIf(CUDNN_POINTWISE_LOGICAL_AND, realRow, realColumn, kPaddedScore);
    if (masksAhead(problem)) {
        Value last = sub(add(index(2, kFloat), keys), queries);
        if (!problem.mask.causal) {
            last = add(last, graph.scalar(kReachAhead, kInteger));
        }
        keepIf(CUDNN_POINTWISE_CMP_GE, last, index(3, kFloat), kAheadScore);
    }
    if (problem.mask.window > 0) {
        const Value row = index(2, kFloat);
        const Value reach = add(sub(add(index(3, kFloat), graph.scalar(kWindow, kInteger)), keys), queries);
        keepIf(CUDNN_POINTWISE_CMP_GT, reach, row, kBehindScore);
    }
    return scores;
}

Value softmaxOf(GraphBuilder& graph, const Value& scores) {
    const Value top = graph.reduce(CUDNN_REDUCE_TENSOR_MAX, scores);
    const Value powers =
        graph.apply(CUDNN_POINTWISE_EXP, kFloat, {graph.apply(CUDNN_POINTWISE_SUB, kFloat, {scores, top})});
    const Value sum = graph.reduce(CUDNN_REDUCE_TENSOR_ADD, powers);
    graph.apply(CUDNN_POINTWISE_ADD, kFloat, {top, graph.apply(CUDNN_POINTWISE_LOG, kFloat, {sum})});  // never read
    return graph.apply(CUDNN_POINTWISE_DIV, kFloat, {powers, sum}, graph.temporary(kBf16, scores.sizes));
}

Plan buildPlan(const AttentionProblem& problem, std::int64_t queryStride, const AttentionDevice& device) {
    const std::int64_t batch = problem.batch;
    const std::int64_t heads = problem.queryHeads;
    const std::int64_t kvHeads = problem.kvHeads;
    const std::int64_t size = problem.headSize;
    const std::int64_t rows = problem.queries;
    const std::int64_t page = problem.cache.pageSize;
    const std::int64_t pages = straightPagesOf(problem);
    const std::int64_t length = pages * page;

    GraphBuilder graph;
    const Value queries = graph.tensor(kQueryCounts, kInteger, {batch, 1, 1, 1}, {1, 1, 1, 1});
    const Value keys = graph.tensor(kKeyCounts, kInteger, {batch, 1, 1, 1}, {1, 1, 1, 1});
    const auto tokens = [&](Input id, std::int64_t stride) {
        return graph.tensor(id, kBf16, {batch, heads, rows, size}, {rows * stride, size, stride, 1});
    };
    const auto cached = [&](Input pool, Input table, const Value& result) {
        return graph.loadPages(graph.tensor(pool, kBf16, {problem.cache.poolPages, kvHeads, page, size},
                                            {kvHeads * page * size, page * size, size, 1}),
                               graph.tensor(table, kInteger, {batch, 1, pages, 1}, {pages, pages, 1, 1}), keys, result);
    };

    const Value transposedKeys = cached(
        kKeyPool, kKeyTable,
        graph.temporary(kBf16, {batch, kvHeads, size, length}, {kvHeads * length * size, length * size, 1, size}));
    const Value products = graph.multiply(tokens(kQuery, queryStride), transposedKeys, queries, keys,
                                          CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC,
                                          graph.temporary(kFloat, {batch, heads, rows, length}));
    const Value scores = graph.apply(CUDNN_POINTWISE_MUL, kFloat, {products, graph.scalar(kScale, kFloat)});
    const Value weights = softmaxOf(graph, masked(graph, problem, scores, queries, keys));
    const Value values = cached(kValuePool, kValueTable, graph.temporary(kBf16, {batch, kvHeads, length, size}));
    graph.multiply(weights, values, queries, keys, CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC,
                   tokens(kOutput, heads * size));
    return graph.compile(static_cast<std::int64_t>(flashWorkspaceBytes(device)) - tablesBytes(problem));
}

struct KnownPlan {
    int gpu = 0;
    AttentionProblem problem;
    std::int64_t queryStride = 0;
    std::optional<Plan> plan;
    std::string refusal;
};

std::mutex cudnnMutex;

/// cuDNN compiles for about a second, and a captured graph needs its kernel, so every answer is kept for good.
const KnownPlan& knownPlan(const AttentionProblem& problem, std::int64_t queryStride, const AttentionDevice& device) {
    static auto& known = *new std::vector<KnownPlan>;
    KnownPlan wanted{.problem = problem, .queryStride = queryStride};
    cuda::check(cudaGetDevice(&wanted.gpu), "find the current GPU");
    const auto found = std::ranges::find_if(known, [&](const KnownPlan& each) {
        return each.gpu == wanted.gpu && each.problem == problem && each.queryStride == queryStride;
    });
    if (found != known.end()) {
        return *found;
    }
    try {
        wanted.plan = buildPlan(problem, queryStride, device);
    } catch (const Refusal& refusal) {
        wanted.refusal = refusal.what();
    }
    return known.emplace_back(std::move(wanted));
}

void runPlan(const Plan& plan, const AttentionProblem& problem, const AttentionTensors& tensors,
             const AttentionDevice& device) {
    auto* const integers = static_cast<std::int32_t*>(tensors.workspace);
    const std::int64_t counts = countsBytes(problem) / 4;
    const StraightPages pages{straightPagesOf(problem), integers + 2 * counts, integers, integers + counts};
    straighten(problem, tensors, pages, device);

    const float scale = problem.scale;
    const float hidden = -std::numeric_limits<float>::infinity();
    const std::int32_t reachAhead = problem.mask.window - 1;
    std::vector<std::int64_t> ids;
    std::vector<const void*> pointers;
    const auto give = [&](std::initializer_list<std::pair<Input, const void*>> inputs) {
        for (const auto& [id, pointer] : inputs) {
            ids.push_back(id);
            pointers.push_back(pointer);
        }
    };
    give({{kQuery, tensors.query}, {kOutput, tensors.output}, {kKeyPool, tensors.keys}, {kValuePool, tensors.values}});
    give({{kKeyTable, pages.table}, {kValueTable, pages.table}, {kKeyCounts, pages.keys}});
    give({{kQueryCounts, pages.queries}, {kScale, &scale}, {kPaddedScore, &hidden}});
    if (masksAhead(problem)) {
        give({{kAheadScore, &hidden}});
    }
    if (masksAhead(problem) && !problem.mask.causal) {
        give({{kReachAhead, &reachAhead}});
    }
    if (problem.mask.window > 0) {
        give({{kBehindScore, &hidden}, {kWindow, &problem.mask.window}});
    }
    plan.run(ids, pointers, static_cast<char*>(tensors.workspace) + tablesBytes(problem), device.stream);
}

}  // namespace
}  // namespace cudnn

std::vector<std::string> cudnnRefusals(const AttentionProblem& problem, const AttentionDevice& device) {
    const std::scoped_lock lock(cudnn::cudnnMutex);
    const auto& known = cudnn::knownPlan(problem, std::int64_t{problem.queryHeads} * problem.headSize, device);
    if (!known.plan) {
        return {known.refusal};
    }
    int major = 0;
    int minor = 0;
    cuda::check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, known.gpu),
                "read the compute capability");
    cuda::check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, known.gpu),
                "read the compute capability");
    if (device.capability != 10 * major + minor) {
        return {"cuDNN chooses its own kernels, so it cannot be held to another GPU's"};
    }
    return {};
}

void attendCudnn(const AttentionProblem& problem, const AttentionTensors& tensors, const AttentionDevice& device) {
    require(!tensors.keyScales.data && !tensors.valueScales.data, "cuDNN takes no scales for the cache");
    const std::scoped_lock lock(cudnn::cudnnMutex);
    const auto& known = cudnn::knownPlan(problem, tensors.queryStride, device);
    if (!known.plan) {
        throw cudnn::Refusal(known.refusal);
    }
    cudnn::runPlan(*known.plan, problem, tensors, device);
}

}  // namespace headcheck::kernels::attention
