#pragma once

// Products of a warpgroup: 64 rows by 16 terms in bf16, or by 32 in FP8. The size of the array of sums gives the number
// of columns.

#include <cstdint>

namespace headcheck::kernels::cuda {

/// A matrix in shared memory, in blocks of 8 rows of 128 swizzled bytes.
struct SharedMatrix {
    std::uint32_t low;
    std::uint32_t high;

    /// `rowsApart` is the bytes from 8 rows to the next 8. `chunksApart`, from 64 columns to the next, counts only for
    /// a matrix whose rows are the terms.
    __device__ __forceinline__ SharedMatrix(std::uint32_t address, int rowsApart, int chunksApart = 16)
        : low((address & 0x3ffff) / 16 + (chunksApart / 16 << 16)), high(rowsApart / 16 + (1U << 30)) {}

    __device__ __forceinline__ std::uint64_t at(int bytes) const {
        return static_cast<std::uint64_t>(high) << 32 | (low + bytes / 16);
    }
};

/// The offset of 16 columns in a matrix whose chunks of 64 are `chunksApart`.
__device__ constexpr int stepBytes(int step, int chunksApart) {
    return step / 4 * chunksApart + step % 4 * 32;
}

/// Keeps the compiler from moving uses of these registers across the start or the end of a product.
template <int kCount>
__device__ __forceinline__ void pin(float (&values)[kCount]) {
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
        asm volatile("" : "+f"(values[index])::"memory");
    }
}

__device__ __forceinline__ void beginProducts() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void commitProducts() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for all but the last `kLeft` groups.
template <int kLeft>
__device__ __forceinline__ void awaitProducts() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kLeft) : "memory");
}

// PTX wants every register spelled out.
// clang-format off
#define HEADCHECK_SUMS_8(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), \
                            "+f"(sums[i + 4]), "+f"(sums[i + 5]), "+f"(sums[i + 6]), "+f"(sums[i + 7])
#define HEADCHECK_SUMS_32(i) HEADCHECK_SUMS_8(i), HEADCHECK_SUMS_8(i + 8), HEADCHECK_SUMS_8(i + 16), \
                             HEADCHECK_SUMS_8(i + 24)
#define HEADCHECK_SUMS_64(i) HEADCHECK_SUMS_32(i), HEADCHECK_SUMS_32(i + 32)
#define HEADCHECK_TEN(t) ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define HEADCHECK_FIRST_30 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" HEADCHECK_TEN(1) HEADCHECK_TEN(2)
#define HEADCHECK_FIRST_60 HEADCHECK_FIRST_30 HEADCHECK_TEN(3) HEADCHECK_TEN(4) HEADCHECK_TEN(5)
#define HEADCHECK_LIST_16 "{%0,%1,%2,%3,%4,%5,%6,%7}, "
#define HEADCHECK_LIST_32 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, "
#define HEADCHECK_LIST_64 HEADCHECK_FIRST_30 ",%30,%31}, "
#define HEADCHECK_LIST_128 HEADCHECK_FIRST_60 ",%60,%61,%62,%63}, "
#define HEADCHECK_LIST_256 HEADCHECK_FIRST_60 HEADCHECK_TEN(6) HEADCHECK_TEN(7) HEADCHECK_TEN(8) HEADCHECK_TEN(9) \
    HEADCHECK_TEN(10) HEADCHECK_TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127}, "
#define HEADCHECK_WGMMA(n) "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 " HEADCHECK_LIST_##n
#define HEADCHECK_WGMMA_FP8(n) "wgmma.mma_async.sync.aligned.m64n" #n "k32.f32.e4m3.e4m3 " HEADCHECK_LIST_##n

/// What the rows of the right operand are: keys give a score each, and values are summed.
enum class Operand { Keys, Values };

/// sums = left * right, plus the old sums if `add`; `left` is in shared memory.
template <Operand kRight, int kCount>
__device__ __forceinline__ void multiply(float (&sums)[kCount], std::uint64_t left, std::uint64_t right, int add) {
    constexpr int kTransposed = kRight == Operand::Values;
    if constexpr (kCount == 32) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %34, 0;" HEADCHECK_WGMMA(64) "%32, %33, p, 1, 1, 0, %35;}"
                     : HEADCHECK_SUMS_32(0) : "l"(left), "l"(right), "r"(add), "n"(kTransposed));
    } else if constexpr (kCount == 64) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %66, 0;" HEADCHECK_WGMMA(128) "%64, %65, p, 1, 1, 0, %67;}"
                     : HEADCHECK_SUMS_64(0) : "l"(left), "l"(right), "r"(add), "n"(kTransposed));
    } else {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %130, 0;" HEADCHECK_WGMMA(256) "%128, %129, p, 1, 1, 0, %131;}"
                     : HEADCHECK_SUMS_64(0), HEADCHECK_SUMS_64(64) : "l"(left), "l"(right), "r"(add), "n"(kTransposed));
    }
}

/// The same with `left` in four registers.
template <Operand kRight, int kCount>
__device__ __forceinline__ void multiply(float (&sums)[kCount], const std::uint32_t* left, std::uint64_t right,
                                         int add) {
    constexpr int kTransposed = kRight == Operand::Values;
#define HEADCHECK_OPERANDS "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right), "r"(add), "n"(kTransposed)
    if constexpr (kCount == 8) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %13, 0;" HEADCHECK_WGMMA(16) "{%8,%9,%10,%11}, %12, p, 1, 1, %14;}"
                     : HEADCHECK_SUMS_8(0) : HEADCHECK_OPERANDS);
    } else if constexpr (kCount == 16) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %21, 0;" HEADCHECK_WGMMA(32)
                     "{%16,%17,%18,%19}, %20, p, 1, 1, %22;}"
                     : HEADCHECK_SUMS_8(0), HEADCHECK_SUMS_8(8) : HEADCHECK_OPERANDS);
    } else if constexpr (kCount == 32) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %37, 0;" HEADCHECK_WGMMA(64)
                     "{%32,%33,%34,%35}, %36, p, 1, 1, %38;}"
                     : HEADCHECK_SUMS_32(0) : HEADCHECK_OPERANDS);
    } else if constexpr (kCount == 64) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %69, 0;" HEADCHECK_WGMMA(128)
                     "{%64,%65,%66,%67}, %68, p, 1, 1, %70;}"
                     : HEADCHECK_SUMS_64(0) : HEADCHECK_OPERANDS);
    } else {
        static_assert(kCount == 128, "a product has 16, 32, 64, 128 or 256 columns");
        asm volatile("{.reg .pred p; setp.ne.b32 p, %133, 0;" HEADCHECK_WGMMA(256)
                     "{%128,%129,%130,%131}, %132, p, 1, 1, %134;}"
                     : HEADCHECK_SUMS_64(0), HEADCHECK_SUMS_64(64) : HEADCHECK_OPERANDS);
    }
}

/// sums = left * right^T, plus the old sums if `add`; both are FP8 in shared memory.
template <int kCount>
__device__ __forceinline__ void multiplyFp8(float (&sums)[kCount], std::uint64_t left, std::uint64_t right, int add) {
    if constexpr (kCount == 8) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %10, 0;" HEADCHECK_WGMMA_FP8(16) "%8, %9, p, 1, 1;}"
                     : HEADCHECK_SUMS_8(0) : "l"(left), "l"(right), "r"(add));
    } else if constexpr (kCount == 16) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %18, 0;" HEADCHECK_WGMMA_FP8(32) "%16, %17, p, 1, 1;}"
                     : HEADCHECK_SUMS_8(0), HEADCHECK_SUMS_8(8) : "l"(left), "l"(right), "r"(add));
    } else if constexpr (kCount == 32) {
        asm volatile("{.reg .pred p; setp.ne.b32 p, %34, 0;" HEADCHECK_WGMMA_FP8(64) "%32, %33, p, 1, 1;}"
                     : HEADCHECK_SUMS_32(0) : "l"(left), "l"(right), "r"(add));
    } else {
        static_assert(kCount == 64, "a product in FP8 has 16, 32, 64 or 128 columns");
        asm volatile("{.reg .pred p; setp.ne.b32 p, %66, 0;" HEADCHECK_WGMMA_FP8(128) "%64, %65, p, 1, 1;}"
                     : HEADCHECK_SUMS_64(0) : "l"(left), "l"(right), "r"(add));
    }
}
// clang-format on

}  // namespace headcheck::kernels::cuda
