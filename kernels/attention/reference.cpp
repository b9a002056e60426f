// Attention in fp32 on the CPU. One task is one query token and one KV head, so each key is widened once for all the
// query heads that share it.

#include "kernels/attention/reference.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/attention/mask.h"
#include "kernels/numbers.h"

#ifdef __x86_64__
#define HEADCHECK_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HEADCHECK_WIDE_VECTORS
#endif

namespace headcheck::kernels::attention {
namespace {

/// `count` elements as floats: in place if they are floats already, or else in `room`.
HEADCHECK_WIDE_VECTORS const float* widened(const void* data, AttentionType type, std::int64_t offset, int count,
                                            float* room) {
    if (type == AttentionType::Float32) {
        return static_cast<const float*>(data) + offset;
    }
    if (type == AttentionType::Bfloat16) {
        const auto* source = static_cast<const std::uint16_t*>(data) + offset;
#pragma omp simd
        for (int i = 0; i < count; ++i) {
            room[i] = fromBf16(source[i]);
        }
    } else {
        widenElements(static_cast<const char*>(data) + offset * bytesOf(type), type, room, count);
    }
    return room;
}

HEADCHECK_WIDE_VECTORS float dotProduct(const float* left, const float* right, int count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int i = 0; i < count; ++i) {
        sum += left[i] * right[i];
    }
    return sum;
}

HEADCHECK_WIDE_VECTORS void addScaled(float* target, const float* source, float factor, int count) {
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        target[i] += factor * source[i];
    }
}

void softmaxInPlace(float* scores, int count, float factor) {
    if (count == 0) {
        return;
    }
    const float top = *std::max_element(scores, scores + count);
    double sum = 0;
    for (int i = 0; i < count; ++i) {
        scores[i] = std::exp(scores[i] - top);
        sum += scores[i];
    }
    std::for_each(scores, scores + count, [share = static_cast<float>(factor / sum)](float& each) { each *= share; });
}

/// The outputs of the query heads that share `kvHead`.
std::vector<float> attendGroup(const AttentionProblem& problem, const AttentionTensors& tensors, int sequence,
                               int query, int kvHead) {
    const int size = problem.headSize;
    const int group = problem.queryHeads / problem.kvHeads;
    const KeyRange keys = keysSeenByRow(problem, tensors, sequence, query);
    const int count = keys.end - keys.first;
    const std::int32_t* pages = tensors.pageTable + std::int64_t{sequence} * problem.cache.pagesPerSequence;

    std::vector<float> room(static_cast<std::size_t>(group + 1) * size);
    const float* heads = widened(tensors.query, problem.activations,
                                 query * tensors.queryStride + kvHead * group * size, group * size, &room[size]);
    const auto cached = [&](const void* pool, int key) {
        const std::int64_t offset = kvOffset(problem.cache, pages, keys.first + key, kvHead, problem.kvHeads, size);
        return widened(pool, problem.cache.type, offset, size, room.data());
    };

    std::vector<float> weights(static_cast<std::size_t>(group) * count);
    for (int key = 0; key < count; ++key) {
        const float* vector = cached(tensors.keys, key);
        for (int head = 0; head < group; ++head) {
            weights[head * count + key] =
                dotProduct(heads + head * size, vector, size) * problem.scale * tensors.keyScales.of(kvHead);
        }
    }
    for (int head = 0; head < group; ++head) {
        softmaxInPlace(weights.data() + head * count, count, tensors.valueScales.of(kvHead));
    }
    std::vector<float> output(static_cast<std::size_t>(group) * size);
    for (int key = 0; key < count; ++key) {
        const float* vector = cached(tensors.values, key);
        for (int head = 0; head < group; ++head) {
            addScaled(&output[head * size], vector, weights[head * count + key], size);
        }
    }
    return output;
}

}  // namespace

void widenElements(const void* source, AttentionType type, float* target, std::int64_t count) {
    if (type == AttentionType::Float32) {
        std::copy_n(static_cast<const float*>(source), count, target);
    } else if (type == AttentionType::Fp8) {
        const auto* bytes = static_cast<const std::uint8_t*>(source);
        std::transform(bytes, bytes + count, target, fromFp8);
    } else {
        const auto* words = static_cast<const std::uint16_t*>(source);
        std::transform(words, words + count, target, type == AttentionType::Float16 ? fromHalf : fromBf16);
    }
}

void narrowElements(const float* source, void* target, AttentionType type, std::int64_t count) {
    if (type == AttentionType::Float32) {
        std::copy_n(source, count, static_cast<float*>(target));
    } else if (type == AttentionType::Fp8) {
        std::transform(source, source + count, static_cast<std::uint8_t*>(target), toFp8);
    } else {
        std::transform(source, source + count, static_cast<std::uint16_t*>(target),
                       type == AttentionType::Float16 ? toHalf : toBf16);
    }
}

void referenceOnCpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target) {
    const std::int64_t tasks = std::int64_t{target.count} * problem.kvHeads;
    // Waking the other threads costs more than a short context does.
    const bool shared = tasks * mostKeysSeen(problem, 1) * problem.headSize > (1 << 19);
#pragma omp parallel for schedule(dynamic) if (shared)
    for (std::int64_t task = 0; task < tasks; ++task) {
        const int sample = static_cast<int>(task % target.count);
        const int kvHead = static_cast<int>(task / target.count);
        const int row = target.rowOf(sample);
        const int sequence = sequenceOfRow(problem, tensors, row);
        if (const auto [first, count] = queryRowsOf(problem, tensors, sequence); row >= first + count) {
            continue;
        }
        const std::vector<float> output = attendGroup(problem, tensors, sequence, row, kvHead);
        const std::size_t offset = (static_cast<std::size_t>(sample) * problem.kvHeads + kvHead) * output.size();
        narrowElements(output.data(), static_cast<char*>(target.data) + offset * bytesOf(target.type), target.type,
                       std::ssize(output));
    }
}

}  // namespace headcheck::kernels::attention
