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

/// One half of a word, twice. A multiply-add takes that as it is, at no cost.
template <int kHalf>
__device__ __forceinline__ uint32_t bothHalves(uint32_t word) {
    uint16_t halves[2];
    asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(word));
    asm("mov.b32 %0, {%1, %1};" : "=r"(word) : "h"(halves[kHalf]));
    return word;
}

__device__ __forceinline__ uint32_t wordOf(const uint4& chunk, int index) {
    return index == 0 ? chunk.x : index == 1 ? chunk.y : index == 2 ? chunk.z : chunk.w;
}

/// Unpacks a chunk: 16 bytes of a row, which lie in one slot. `load` takes the row's scale and zero point in that
/// slot's record. `pair(chunk, i)` gives its columns 2i and 2i + 1, which are still to be multiplied by the row's scale
/// and by kRowFactor. A 4-bit format also has `pairInWord`, for the four pairs of one word; and what `load` made
/// of a record fits one word, which `compact` gives and `expand` takes.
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

/// A bf16 whose high byte is zero is its low byte times 2^-133. So a masked nibble is a number already, and one
/// multiply-add scales it and takes the zero point off.
template <>
struct Unpacker<WeightFormat::Int4> {
    static constexpr int kOctets = 4;
    static constexpr float kRowFactor = 0x1p6F;  ///< Of the 2^133 that is due, the scale has room for 2^127.
    uint32_t scale;
    uint32_t offset;

    __device__ void load(const uint8_t* stored, const uint8_t* zero, int recordBytes) {
        const float value = widenHalf(*reinterpret_cast<const uint16_t*>(stored)) * 0x1p127F;
        scale = packBf16(value, value);
        offset = multiplyPairs(0x80008000 + 0x10001 * (recordBytes > kZeroPointsOffset ? *zero : 8), scale);
    }

    __device__ uint32_t compact() const { return __byte_perm(scale, offset, 0x5410); }

    __device__ void expand(uint32_t word) {
        scale = bothHalves<0>(word);
        offset = bothHalves<1>(word);
    }

    __device__ uint32_t pair(const uint4& chunk, int index) const {
        return pairInWord(wordOf(chunk, index % 4), index / 4);
    }

    __device__ uint32_t pairInWord(uint32_t word, int index) const {
        constexpr uint32_t kSixteenths = 0x3d803d80;
        const uint32_t bytes = word >> (index / 2 * 8);
        return index % 2 == 0 ? multiplyAddPairs(bytes & 0x000f000f, scale, offset)
                              : multiplyAddPairs(bytes & 0x00f000f0, multiplyPairs(scale, kSixteenths), offset);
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

    __device__ uint32_t compact() const { return __byte_perm(scales[0], scales[1], 0x5410); }

    __device__ void expand(uint32_t word) {
        scales[0] = bothHalves<0>(word);
        scales[1] = bothHalves<1>(word);
    }

    __device__ uint32_t pair(const uint4& chunk, int index) const {
        return pairInWord(wordOf(chunk, index % 4), index / 4);
    }

    __device__ uint32_t pairInWord(uint32_t word, int index) const {
        const uint32_t nibbles = word >> (index * 4) & 0x000f000f;
        return multiplyPairs(nibbles * (1 << 6 | 1 << 12) & 0x81c081c0, scales[index / 2]);
    }
};

}  // namespace headcheck::kernels::cuda
