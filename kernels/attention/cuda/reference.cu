// Attention in fp32 without tensor cores: the yardstick for the other backends, and the way to run any head size.
// A block takes one head of one query, and walks its keys a few hundred at a time.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/gpu.h"
#include "kernels/attention/mask.h"

namespace headcheck::kernels::attention {
namespace {

constexpr int kReferenceThreads = 512;

__device__ float elementAt(const void* data, AttentionType type, std::int64_t index) {
    if (type == AttentionType::Float32) {
        return static_cast<const float*>(data)[index];
    }
    if (type == AttentionType::Float16) {
        return static_cast<float>(static_cast<const __half*>(data)[index]);
    }
    return type == AttentionType::Bfloat16 ? static_cast<float>(static_cast<const __nv_bfloat16*>(data)[index])
                                           : static_cast<float>(static_cast<const __nv_fp8_e4m3*>(data)[index]);
}

__global__ void __launch_bounds__(kReferenceThreads)
    referenceKernel(AttentionProblem problem, AttentionTensors tensors, ReferenceTarget target) {
    __shared__ float query[kLargestHead], output[kLargestHead], scores[kReferenceThreads], weights[kReferenceThreads];
    __shared__ std::int64_t offsets[kReferenceThreads];
    const int thread = threadIdx.x;
    const int size = problem.headSize;
    const int head = blockIdx.x % problem.queryHeads;
    const int kvHead = head / (problem.queryHeads / problem.kvHeads);
    const int token = target.rowOf(blockIdx.x / problem.queryHeads);
    const int sequence = sequenceOfRow(problem, tensors, token);
    if (const auto [first, count] = queryRowsOf(problem, tensors, sequence); token >= first + count) {
        return;
    }
    const KeyRange keys = keysSeenByRow(problem, tensors, sequence, token);
    const std::int32_t* pages = tensors.pageTable + std::int64_t{sequence} * problem.cache.pagesPerSequence;
    for (int i = thread; i < size; i += kReferenceThreads) {
        query[i] = elementAt(tensors.query, problem.activations, token * tensors.queryStride + head * size + i);
        output[i] = 0;
    }

    float top = -INFINITY;
    float sum = 0;
    for (int first = keys.first; first < keys.end; first += kReferenceThreads) {
        const int count = min(keys.end - first, kReferenceThreads);
        __syncthreads();
        if (thread < count) {
            offsets[thread] = kvOffset(problem.cache, pages, first + thread, kvHead, problem.kvHeads, size);
        }
        __syncthreads();
        for (int key = thread / 32; key < count; key += kReferenceThreads / 32) {
            float product = 0;
            for (int i = thread % 32; i < size; i += 32) {
                product += query[i] * elementAt(tensors.keys, problem.cache.type, offsets[key] + i);
            }
            for (int distance = 16; distance > 0; distance /= 2) {
                product += __shfl_xor_sync(~0U, product, distance);
            }
            if (thread % 32 == 0) {
                scores[key] = product * problem.scale * tensors.keyScales.of(kvHead);
            }
        }
        __syncthreads();
        const float oldTop = top;
        for (int key = 0; key < count; ++key) {
            top = fmaxf(top, scores[key]);
        }
        weights[thread] = thread < count ? expf(scores[thread] - top) : 0;
        __syncthreads();
        const float kept = expf(oldTop - top);
        float added = 0;
        for (int key = 0; key < count; ++key) {
            added += weights[key];
        }
        sum = sum * kept + added;
        for (int i = thread; i < size; i += kReferenceThreads) {
            float value = 0;
            for (int key = 0; key < count; ++key) {
                value += weights[key] * elementAt(tensors.values, problem.cache.type, offsets[key] + i);
            }
            output[i] = output[i] * kept + value;
        }
    }

    for (int i = thread; i < size; i += kReferenceThreads) {
        const float value = sum == 0 ? 0 : output[i] * tensors.valueScales.of(kvHead) / sum;
        const std::int64_t index = std::int64_t{blockIdx.x} * size + i;
        if (target.type == AttentionType::Float32) {
            static_cast<float*>(target.data)[index] = value;
        } else if (target.type == AttentionType::Float16) {
            static_cast<__half*>(target.data)[index] = __float2half(value);
        } else {
            static_cast<__nv_bfloat16*>(target.data)[index] = __float2bfloat16(value);
        }
    }
}

}  // namespace

void referenceOnGpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target,
                    const AttentionDevice& device) {
    referenceKernel<<<target.count * problem.queryHeads, kReferenceThreads, 0,
                      static_cast<cudaStream_t>(device.stream)>>>(problem, tensors, target);
    cuda::check(cudaGetLastError(), "launch the reference");
}

}  // namespace headcheck::kernels::attention
