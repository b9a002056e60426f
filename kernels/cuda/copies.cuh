#pragma once

// Copies to shared memory in the background. They carry no L2 eviction policy: for some of those, ptxas 13.0 writes an
// instruction that the GPU rejects.

#include <cstdint>

namespace headcheck::kernels::cuda {

constexpr int kChunk = 16;  ///< Bytes in a copy.

__device__ __forceinline__ uint32_t sharedAddress(const void* pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Writes zeros, and reads nothing, if the source does not exist. L2 fetches the `kFetched` bytes around it.
template <int kFetched = 128>
__device__ __forceinline__ void copyChunk(uint32_t target, const void* source, bool exists) {
    asm volatile("cp.async.cg.shared.global.L2::%3B [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
                 "r"(exists ? kChunk : 0), "n"(kFetched)
                 : "memory");
}

__device__ __forceinline__ void commitCopies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits for all but the thread's last `kPending` groups.
template <int kPending>
__device__ __forceinline__ void awaitCopies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

}  // namespace headcheck::kernels::cuda
