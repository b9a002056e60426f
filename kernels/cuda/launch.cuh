#pragma once

// Programmatic dependent launch: on sm_90 and later a kernel's blocks start while the kernel ahead still runs, and can
// fetch what never changes (weights) meanwhile. On earlier GPUs both calls do nothing.

#include <type_traits>

#include "kernels/cuda/context.h"

namespace headcheck::kernels::cuda {

/// Lets the next kernel start, once every block of this one has called it or ended.
__device__ __forceinline__ void releaseNext() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Waits until all earlier kernels have ended and their writes can be seen. What they wrote must not be read through
/// `const __restrict__` pointers or `__ldg`, since the compiler may move such loads above this call.
__device__ __forceinline__ void awaitPrevious() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <typename... Parameters>
void launch(const Context& context, void (*kernel)(Parameters...), const LaunchShape& shape,
            std::type_identity_t<Parameters>... arguments) {
    void* pointers[] = {&arguments...};
    context.launch(reinterpret_cast<const void*>(kernel), shape, pointers);
}

}  // namespace headcheck::kernels::cuda
