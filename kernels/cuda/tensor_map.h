#pragma once

#include <cuda.h>

#include <cstdint>
#include <initializer_list>

namespace headcheck::kernels::cuda {

struct MapAxis {
    std::int64_t size = 0;
    std::int64_t byteStride = 0;  ///< Of no account on the first axis, whose elements follow each other.
    int box = 1;                  ///< What one copy takes of it.
};

/// How Hopper's tensor copy engine (TMA) reads elements of 1 or 2 bytes. What lies out of bounds reads as zero.
CUtensorMap tensorMap(const void* base, int elementBytes, std::initializer_list<MapAxis> axes,
                      CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_128B,
                      CUtensorMapL2promotion fetched = CU_TENSOR_MAP_L2_PROMOTION_L2_128B);

}  // namespace headcheck::kernels::cuda
