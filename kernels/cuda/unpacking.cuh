#pragma once

// Turns packed weights into pairs of bf16 with integer instructions, as every GPU from sm_80 on can. A small float's
// bits are moved to the top of a bf16's, which gives its value times a power of two; the scale makes up for that.

#include "kernels/cuda/access.cuh"
#include "kernels/packing.h"

namespace headcheck::kernels::cuda {

__device__ __forceinline__ uint32_t multiplyAddPairs(uint32_t first, uint32_t second, uint32_t addend) {
    uint32_t result;
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(first), "r"(second), "r"(addend));
    return result;
}

__device__ __forceinline__ uint32_t multiplyPairs(uint32_t first, uint32_t second) {
    return multiplyAddPairs(first, second, 0x80008000);
}

__device__ __forceinline__ uint32_t wordOf(const uint4& chunk, int index) {
    return index == 0 ? chunk.x : index == 1 ? chunk.y : index == 2 ? chunk.z : chunk.w;
}

/// Unpacks a chunk: 16 bytes of a row, which lie in one slot. `load` takes the row's scale and zero point in that
/// slot's record. `pair(chunk, i)` gives its columns 2i and 2i + 1, which are still to be multiplied by the row's scale
/// and by kRowFactor.
template <WeightFormat kFormat>
struct Unpacker;

template <>
struct Unpacker<WeightFormat::Bf16> {
    static constexpr int kOctets = 1;  ///< In a chunk.
    static constexpr float kRowFactor = 1;

    __device__ void load(const uint8_t* /*stored*/, const uint8_t* /*zero*/, int /*recordBytes*/) {}
    __device__ uint32_t pair(const uint4& chunk, int index) const { return wordOf(chunk, index); }
};

template <>
struct Unpacker<WeightFormat::Fp8> {
    static constexpr int kOctets = 2;
    static constexpr float kRowFactor = 1;
    uint32_t scale;

    __device__ void load(const uint8_t* stored, const uint8_t* /*zero*/, int recordBytes) {
        const float value = recordBytes > 0 ? widenHalf(*reinterpret_cast<const uint16_t*>(stored)) : 1;
        scale = packBf16(value * 0x1p120F, value * 0x1p120F);
    }

    __device__ uint32_t pair(const uint4& chunk, int index) const {
        uint32_t extended;  // Each byte under copies of its sign.
        asm("prmt.b32 %0, %1, 0, %2;"
            : "=r"(extended)
            : "r"(wordOf(chunk, index / 2)), "r"(index % 2 == 0 ? 0x9180 : 0xb3a2));
        return multiplyPairs(extended * 16 & 0x87f087f0, scale);
    }
};

template <>
struct Unpacker<WeightFormat::Int4> {
    static constexpr int kOctets = 4;
    static constexpr float kRowFactor = 1;
    uint32_t scale;
    uint32_t offset;  ///< -(128 + zero point).

    __device__ void load(const uint8_t* stored, const uint8_t* zero, int recordBytes) {
        const float value = widenHalf(*reinterpret_cast<const uint16_t*>(stored));
        scale = packBf16(value, value);
        offset = 0xc300c300 + 0x10001 * (recordBytes > kZeroPointsOffset ? *zero : 8);
    }

    __device__ uint32_t pair(const uint4& chunk, int index) const {
        uint32_t biased;  // (word & mask) | 128.0, which is 128 + the nibble.
        asm("lop3.b32 %0, %1, 0x000f000f, 0x43004300, 0xea;"
            : "=r"(biased)
            : "r"(wordOf(chunk, index / 4) >> (index % 4 * 4)));
        return multiplyPairs(multiplyAddPairs(biased, 0x3f803f80, offset), scale);
    }
};

template <>
struct Unpacker<WeightFormat::Nvfp4> {
    static constexpr int kOctets = 4;
    static constexpr float kRowFactor = 0x1p8F;  ///< Of the 2^126 that is due, a scale of 448 has room for 2^118.
    uint32_t scales[2];

    __device__ void load(const uint8_t* stored, const uint8_t* /*zero*/, int /*recordBytes*/) {
        const uint32_t both = *reinterpret_cast<const uint16_t*>(stored);
        for (int block = 0; block < 2; ++block) {
            const float value = widenFp8(both >> (8 * block)) * 0x1p118F;
            scales[block] = packBf16(value, value);
        }
    }

    __device__ uint32_t pair(const uint4& chunk, int index) const {
        const uint32_t nibbles = wordOf(chunk, index / 4) >> (index % 4 * 4) & 0x000f000f;
        return multiplyPairs(nibbles * (1 << 6 | 1 << 12) & 0x81c081c0, scales[index / 8]);
    }
};

}  // namespace headcheck::kernels::cuda
