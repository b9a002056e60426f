// The tile shapes of the portable backend.

#include "kernels/attention/cuda/portable.cuh"
#include "kernels/attention/gpu.h"

namespace headcheck::kernels::attention {
namespace {

struct PortableKernel {
    const void* function;
    int rows;
    int threads;
    int sharedBytes;
};

template <int kHeadSize, int kSlices, int kKeys, bool kHalf, bool kFp8>
PortableKernel portableOf() {
    using Shape = PortableShape<kHeadSize, kSlices, kKeys, kHalf, kFp8>;
    return {reinterpret_cast<const void*>(portableKernel<Shape>), Shape::kRows, Shape::kThreads, Shape::kSharedBytes};
}

/// Few rows leave warps to spare, which then slice the head four ways.
template <bool kHalf, bool kFp8>
PortableKernel choosePortable(int headSize, bool fewRows) {
    switch (headSize) {
    case 64:
        return portableOf<64, 1, 64, kHalf, kFp8>();
    case 128:
        return fewRows ? portableOf<128, 4, 32, kHalf, kFp8>() : portableOf<128, 1, 64, kHalf, kFp8>();
    case 256:
        return fewRows ? portableOf<256, 4, 32, kHalf, kFp8>() : portableOf<256, 1, 32, kHalf, kFp8>();
    default:
        return fewRows ? portableOf<512, 4, 16, kHalf, kFp8>() : portableOf<512, 2, 16, kHalf, kFp8>();
    }
}

}  // namespace

void attendPortable(const AttentionProblem& problem, const AttentionTensors& tensors, const AttentionDevice& device,
                    int leastQueries) {
    const bool fewRows = problem.queries * (problem.queryHeads / problem.kvHeads) <= kFewRows;
    const bool fp8 = problem.cache.type == AttentionType::Fp8;
    const auto choose = problem.activations == AttentionType::Float16
                            ? (fp8 ? choosePortable<true, true> : choosePortable<true, false>)
                            : (fp8 ? choosePortable<false, true> : choosePortable<false, false>);
    const PortableKernel kernel = choose(problem.headSize, fewRows);
    const FlashCall call = planFlashCall(problem, tensors, device, leastQueries, kernel.rows, device.multiprocessors);
    // Blocks that start early take the first room that comes free, which doubles them up on some multiprocessors and
    // leaves others idle. Asking for half of a large shared memory, unused, keeps them apart.
    const bool keptApart = device.capability >= 90 && call.items <= device.multiprocessors;
    const int sharedBytes = std::max(kernel.sharedBytes, keptApart ? device.sharedBytes / 2 + 1024 : 0);
    launchOverlapped(kernel.function, {call.items, kernel.threads, sharedBytes}, {&call}, device);
    mergeSplits(call, device);
}

}  // namespace headcheck::kernels::attention
