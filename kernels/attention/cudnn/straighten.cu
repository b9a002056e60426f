#include "kernels/attention/cudnn/straighten.h"

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/mask.h"

namespace headcheck::kernels::attention::cudnn {
namespace {

constexpr int kStraightenThreads = 256;

__device__ void clearNonFinite(const void* pool, std::int64_t offset) {
    auto* address = reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(const_cast<void*>(pool)) + offset);
    const uint4 eight = *address;
    const auto topExponents = [](unsigned pair) { return ((pair & 0x7f807f80U) + 0x00800080U) & 0x80008000U; };
    if ((topExponents(eight.x) | topExponents(eight.y) | topExponents(eight.z) | topExponents(eight.w)) != 0) {
        *address = {};
    }
}

/// A block for each sequence and each slot of the two pages.
__global__ void straightenKernel(AttentionProblem problem, AttentionTensors tensors, StraightPages straight) {
    const KvLayout& cache = problem.cache;
    const int sequence = blockIdx.x;
    const std::int32_t* pages = tensors.pageTable + std::int64_t{sequence} * cache.pagesPerSequence;
    const int length = tensors.lengths[sequence];
    const int first = visibleKeys(problem, tensors, sequence, length, problem.queries, 0).first;
    const int firstPage = first / cache.pageSize;
    const int lastPage = max(length - 1, 0) / cache.pageSize;
    for (int i = blockIdx.y * kStraightenThreads + threadIdx.x; i < straight.pagesPerSequence;
         i += gridDim.y * kStraightenThreads) {
        straight.table[sequence * straight.pagesPerSequence + i] =
            pages[min(firstPage + i, lastPage) % cache.pagesPerSequence];
    }
    if (blockIdx.y == 0 && threadIdx.x == 0) {
        straight.keys[sequence] = max(length - firstPage * cache.pageSize, 0);
        straight.queries[sequence] = length < problem.queries ? 0 : problem.queries;
    }

    const int position = (blockIdx.y % 2 == 0 ? firstPage : lastPage) * cache.pageSize + blockIdx.y / 2;
    const int slots = cache.pagesPerSequence * cache.pageSize;
    if ((position - first + slots) % slots < length - first) {
        return;
    }
    for (int i = threadIdx.x * 8; i < problem.kvHeads * problem.headSize; i += kStraightenThreads * 8) {
        const std::int64_t offset =
            kvOffset(cache, pages, position, i / problem.headSize, problem.kvHeads, problem.headSize) +
            i % problem.headSize;
        clearNonFinite(tensors.keys, offset);
        clearNonFinite(tensors.values, offset);
    }
}

}  // namespace

void straighten(const AttentionProblem& problem, const AttentionTensors& tensors, const StraightPages& pages,
                const AttentionDevice& device) {
    straightenKernel<<<dim3(problem.batch, 2 * problem.cache.pageSize), kStraightenThreads, 0,
                       static_cast<cudaStream_t>(device.stream)>>>(problem, tensors, pages);
    cuda::check(cudaGetLastError(), "prepare the pages for cuDNN");
}

}  // namespace headcheck::kernels::attention::cudnn
