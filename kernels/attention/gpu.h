#pragma once

// The entries of the GPU backends. Each is defined only where its flag says that it was built.

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/attention.h"
#include "kernels/attention/reference.h"

namespace headcheck::kernels::attention {

#ifdef HEADCHECK_ATTENTION_CUDA
inline constexpr bool kCudaBuilt = true;
#else
inline constexpr bool kCudaBuilt = false;
#endif
#ifdef HEADCHECK_ATTENTION_HOPPER
inline constexpr bool kHopperBuilt = true;
#else
inline constexpr bool kHopperBuilt = false;
#endif
#ifdef HEADCHECK_ATTENTION_CUDNN
inline constexpr bool kCudnnBuilt = true;
#else
inline constexpr bool kCudnnBuilt = false;
#endif

void referenceOnGpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target,
                    const AttentionDevice& device);
/// As referenceOnGpu, for a target in host memory.
void referenceFromGpu(const AttentionProblem& problem, const AttentionTensors& tensors, const ReferenceTarget& target,
                      const AttentionDevice& device);
void copyFromGpu(void* host, const void* source, std::size_t bytes, const AttentionDevice& device);

/// Of a ragged batch, these two take only the sequences with `leastQueries` up to `problem.queries` queries.
void attendPortable(const AttentionProblem& problem, const AttentionTensors& tensors, const AttentionDevice& device,
                    int leastQueries);
void attendHopper(const AttentionProblem& problem, const AttentionTensors& tensors, const AttentionDevice& device,
                  int leastQueries);

std::vector<std::string> cudnnRefusals(const AttentionProblem& problem, const AttentionDevice& device);
void attendCudnn(const AttentionProblem& problem, const AttentionTensors& tensors, const AttentionDevice& device);

}  // namespace headcheck::kernels::attention
