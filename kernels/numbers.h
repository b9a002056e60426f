#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define HEADCHECK_ANYWHERE __host__ __device__
#else
#define HEADCHECK_ANYWHERE
#endif

namespace headcheck::kernels {

HEADCHECK_ANYWHERE constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

HEADCHECK_ANYWHERE constexpr int64_t roundUp(int64_t value, int64_t multiple) {
    return ceilDiv(value, multiple) * multiple;
}

inline float fromBf16(uint16_t bits) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
}

/// Rounds to nearest, ties to even.
inline uint16_t toBf16(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? 0x7fc0 : static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

inline float fromHalf(uint16_t bits) {
    const uint32_t notFinite = (bits & 0x7c00U) == 0x7c00U ? 0x7f800000U : 0;
    return std::bit_cast<float>((bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13 | notFinite) * 0x1p112F;
}

/// For NaN, and for numbers in the range of half precision.
inline uint16_t toHalf(float value) {
    const auto bits = std::bit_cast<uint32_t>(value * 0x1p-112F);
    return std::isnan(value) ? 0x7e00
                             : static_cast<uint16_t>((bits >> 16 & 0x8000) | ((bits & 0x7fffffff) + 0x1000) >> 13);
}

/// FP8 is always e4m3fn: no infinity, and 448 at most.
inline float fromFp8(uint8_t bits) {
    const uint32_t magnitude = bits & 0x7fU;
    const float normal = magnitude == 0x7f ? NAN : std::bit_cast<float>((magnitude << 20) + (120U << 23));
    const float value = magnitude < 8 ? static_cast<float>(magnitude) / 512 : normal;
    return (bits & 0x80) != 0 ? -value : value;
}

/// Rounds to nearest, ties to even, and saturates.
inline uint8_t toFp8(float value) {
    if (std::isnan(value)) {
        return 0x7f;
    }
    const float magnitude = std::min(std::abs(value), 448.0F);
    const auto bits = std::bit_cast<uint32_t>(magnitude);
    const uint32_t code = magnitude < 0x1p-6F ? static_cast<uint32_t>(std::nearbyint(magnitude * 512))
                                              : ((bits + 0x7ffff + ((bits >> 20) & 1)) >> 20) - (120U << 3);
    return static_cast<uint8_t>(code | (std::signbit(value) ? 0x80 : 0));
}

/// FP4 is e2m1.
inline float fromFp4(uint8_t nibble) {
    static constexpr std::array<float, 16> kValues{0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};
    return kValues[nibble & 15];
}

}  // namespace headcheck::kernels
