#include "kernels/attention/hopper/hopper.h"

#include <cudaTypedefs.h>

#include <algorithm>
#include <array>
#include <string>

#include "kernels/attention/cuda/launch.h"
#include "kernels/attention/gpu.h"
#include "kernels/errors.h"

namespace headcheck::kernels::attention {
namespace {

/// Asked of the runtime, so that the program starts without a driver.
PFN_cuTensorMapEncodeTiled_v12000 findMapEncoder() {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    cuda::check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault),
                "find the tensor map encoder");
#else
    cuda::check(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault),
                "find the tensor map encoder");
#endif
    if (function == nullptr) {
        throw DeviceError("the driver has no tensor maps: update it");
    }
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
}

CUtensorMap tensorMap(const void* base, std::array<cuuint64_t, 4> sizes, std::array<cuuint64_t, 3> byteStrides,
                      std::array<cuuint32_t, 4> box) {
    static const auto encode = findMapEncoder();
    constexpr std::array<cuuint32_t, 4> kDense{1, 1, 1, 1};
    CUtensorMap map;
    const CUresult status =
        encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 4, const_cast<void*>(base), sizes.data(), byteStrides.data(),
               box.data(), kDense.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
               CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (status != CUDA_SUCCESS) {
        throw DeviceError("the driver refused attention's tensor map with error " + std::to_string(status));
    }
    return map;
}

CacheMaps mapsOf(const AttentionProblem& problem, const AttentionTensors& tensors) {
    const cuuint64_t rows = cuuint64_t{1} * problem.cache.poolPages * problem.kvHeads * problem.cache.pageSize;
    const cuuint64_t rowBytes = cuuint64_t{2} * problem.headSize;
    const cuuint32_t chunks = problem.headSize / kChunkColumns;
    CacheMaps maps;
    maps.keys = tensorMap(tensors.keys, {kChunkColumns, 8, chunks, rows / 8}, {rowBytes, 128, 8 * rowBytes},
                          {kChunkColumns, 8, std::min<cuuint32_t>(chunks, kMostKeyChunks), 2});
    for (cuuint64_t count = 1; count <= kPieceKeys; ++count) {
        maps.values[count - 1] = tensorMap(tensors.values, {kChunkColumns, count, chunks, rows - count + 1},
                                           {rowBytes, 128, rowBytes}, {kChunkColumns, kPieceKeys, chunks, 1});
    }
    return maps;
}

}  // namespace

void attendHopper(const AttentionProblem& problem, const AttentionTensors& tensors, const AttentionDevice& device) {
    // With few rows, TMA gains only where each block reads for long. Elsewhere small tiles start and end sooner.
    constexpr double kLongBlockBytes = 700e3;
    const int heads = problem.batch * problem.kvHeads;
    const double blockBytes = 4.0 * heads * problem.headSize * mostKeysSeen(problem, 1) / device.multiprocessors;
    const bool longReads = 4 * heads >= device.multiprocessors && blockBytes >= kLongBlockBytes;
    if (problem.queries * (problem.queryHeads / problem.kvHeads) <= kFewRows && !longReads) {
        attendPortable(problem, tensors, device);
        return;
    }
    const bool relay = problem.headSize == 512;
    const int slots = relay ? device.multiprocessors / 2 : device.multiprocessors;
    FlashCall call = planFlashCall(problem, tensors, device, kHopperRows, slots);
    if (relay) {
        launchRelay(call, mapsOf(problem, tensors), device);
    } else {
        call.headByHead = false;  // Its blocks deal the items among themselves, which is fair only in order of size.
        launchPingPong(call, mapsOf(problem, tensors), device);
    }
    mergeSplits(call, device);
}

}  // namespace headcheck::kernels::attention
