// The norms of the residual stream, and those of heads with RoPE and the cache.

#include <cmath>
#include <functional>
#include <span>

#include "kernels/cpu/cpu.h"

namespace headcheck::kernels::cpu {
namespace {

void normalize(std::span<float> values, const Tensor& weight, float epsilon, float scale = 1) {
    double squares = 0;
    for (const float value : values) {
        squares += double{value} * value;
    }
    const auto factor = static_cast<float>(scale / std::sqrt(squares / static_cast<double>(values.size()) + epsilon));
    for (size_t column = 0; column < values.size(); ++column) {
        values[column] *= weight ? factor * weight.row<float>()[column] : factor;
    }
}

void addTo(std::vector<float>& sum, const std::vector<float>& more) {
    std::ranges::transform(sum, more, sum.begin(), std::plus());
}

std::vector<float> streamOf(const AddNorm& norm, int64_t row) {
    if (!norm.branch) {
        return loadRow(norm.residual, row);
    }
    std::vector<float> sum = loadRow(norm.branch, row);
    if (norm.second) {
        std::vector<float> second = loadRow(norm.second, row);
        normalize(sum, norm.firstNorm, norm.epsilon);
        normalize(second, norm.secondNorm, norm.epsilon);
        addTo(sum, second);
    }
    if (norm.postNorm) {
        normalize(sum, norm.postNorm, norm.epsilon);
    }
    if (norm.residual) {
        addTo(sum, loadRow(norm.residual, row));
    }
    return sum;
}

/// `turns` holds the cosines and then the sines.
std::vector<float> rotatedHeads(const Tensor& heads, int64_t row, const Tensor& norm, float epsilon,
                                const std::vector<float>& turns) {
    std::vector<float> values = loadRow(heads, row);
    const size_t half = turns.size() / 2;
    for (size_t first = 0; first < values.size(); first += turns.size()) {
        const std::span<float> head(&values[first], turns.size());
        if (norm) {
            normalize(head, norm, epsilon);
        }
        for (size_t pair = 0; pair < half; ++pair) {
            const float low = head[pair];
            head[pair] = low * turns[pair] - head[half + pair] * turns[half + pair];
            head[half + pair] = head[half + pair] * turns[pair] + low * turns[half + pair];
        }
    }
    return values;
}

void writeCache(const RotateAndCache& rotate, int64_t row, std::vector<float> heads, void* pool,
                const CacheScales& scales) {
    const AttentionType stored = rotate.cache.type;
    const DataType type = stored == AttentionType::Float32    ? DataType::F32
                          : stored == AttentionType::Bfloat16 ? DataType::Bf16
                                                              : DataType::Fp8;
    for (int at = 0; at < std::ssize(heads); ++at) {
        heads[at] /= scales.of(at / rotate.headSize);
    }
    const int32_t* pages = rotate.pagesOfRow(static_cast<int>(row));
    const int32_t position = rotate.positions.row<int32_t>()[row];
    const int count = static_cast<int>(heads.size()) / rotate.headSize;
    for (int head = 0; head < count && position >= 0; ++head) {
        const int64_t offset = kvOffset(rotate.cache, pages, position, head, count, rotate.headSize);
        fromFloats(&heads[head * rotate.headSize], static_cast<char*>(pool) + offset * sizeOf(type), type,
                   rotate.headSize);
    }
}

}  // namespace

void run(const AddNorm& norm) {
    const Tensor& shape = norm.residual ? norm.residual : norm.branch;
#pragma omp parallel for if (shape.count() > kParallelElements)
    for (int64_t row = 0; row < shape.rows; ++row) {
        std::vector<float> stream = streamOf(norm, row);
        for (float& value : stream) {
            value *= norm.scalar;
        }
        for (const Tensor& target : {norm.residual, norm.copy}) {
            if (target) {
                storeRow(target, row, stream.data());
            }
        }
        for (const NormOutput& output : norm.norms) {
            if (output.output) {
                std::vector<float> normed = stream;
                normalize(normed, output.weight, norm.epsilon, output.scale);
                storeRow(output.output, row, normed.data());
            }
        }
    }
}

void run(const RotateAndCache& rotate) {
    const int half = rotate.headSize / 2;
#pragma omp parallel for if (rotate.queries.count() + rotate.keys.count() > kParallelElements)
    for (int64_t row = 0; row < rotate.positions.count(); ++row) {
        std::vector<float> turns(rotate.headSize);
        for (int pair = 0; pair < half; ++pair) {
            const float angle =
                static_cast<float>(rotate.positions.row<int32_t>()[row]) * rotate.frequencies.row<float>()[pair];
            turns[pair] = std::cos(angle);
            turns[half + pair] = std::sin(angle);
        }
        if (rotate.queries) {
            storeRow(rotate.queries, row,
                     rotatedHeads(rotate.queries, row, rotate.queryNorm, rotate.epsilon, turns).data());
        }
        if (rotate.keys) {
            writeCache(rotate, row, rotatedHeads(rotate.keys, row, rotate.keyNorm, rotate.epsilon, turns),
                       rotate.keyPool, rotate.keyScales);
            std::vector<float> values = loadRow(rotate.values, row);
            for (size_t first = 0; rotate.normalizeValues && first < values.size(); first += turns.size()) {
                normalize({&values[first], turns.size()}, {}, rotate.epsilon);
            }
            writeCache(rotate, row, std::move(values), rotate.valuePool, rotate.valueScales);
        }
    }
}

}  // namespace headcheck::kernels::cpu
