#include "kernels/cuda/tensor_map.h"

#include <cudaTypedefs.h>

#include <array>
#include <string>

#include "kernels/cuda/status.h"
#include "kernels/errors.h"

namespace headcheck::kernels::cuda {
namespace {

/// Asked of the runtime, so that the program starts without a driver.
PFN_cuTensorMapEncodeTiled_v12000 findMapEncoder() {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault),
          "find the tensor map encoder");
#else
    check(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault),
          "find the tensor map encoder");
#endif
    if (function == nullptr) {
        throw DeviceError("the driver has no tensor maps: update it");
    }
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
}

}  // namespace

CUtensorMap tensorMap(const void* base, int elementBytes, std::initializer_list<MapAxis> axes,
                      CUtensorMapSwizzle swizzle, CUtensorMapL2promotion fetched) {
    static const auto encode = findMapEncoder();
    constexpr std::array<cuuint32_t, 5> kEveryElement{1, 1, 1, 1, 1};
    std::array<cuuint64_t, 5> sizes{};
    std::array<cuuint64_t, 5> strides{};
    std::array<cuuint32_t, 5> box{};
    cuuint32_t rank = 0;
    for (const MapAxis& axis : axes) {
        sizes.at(rank) = axis.size;
        strides.at(rank) = axis.byteStride;
        box.at(rank++) = axis.box;
    }
    CUtensorMap map;
    const CUresult status =
        encode(&map, elementBytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, rank,
               const_cast<void*>(base), sizes.data(), &strides[1], box.data(), kEveryElement.data(),
               CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, fetched, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (status != CUDA_SUCCESS) {
        throw DeviceError("the driver refused a tensor map with error " + std::to_string(status));
    }
    return map;
}

}  // namespace headcheck::kernels::cuda
