#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "kernels/attention.h"
#include "kernels/attention/flash_call.h"
#include "kernels/attention/gpu.h"
#include "kernels/attention/reference.h"
#include "kernels/errors.h"

namespace headcheck::kernels {
namespace {

/// The tensors with the query's stride filled in. Throws if the backend or the tensors do not fit the problem.
AttentionTensors checkedTensors(AttentionBackend backend, const AttentionProblem& problem, AttentionTensors tensors,
                                const AttentionDevice& device) {
    if (const auto reasons = supports(backend, problem, device); !reasons.empty()) {
        throw std::invalid_argument("attention backend " + std::string(nameOf(backend)) +
                                    " refuses: " + joinReasons(reasons));
    }
    require(tensors.query && tensors.output && tensors.keys && tensors.values && tensors.pageTable && tensors.lengths,
            "attention needs a query, an output, both pools, a page table and lengths");
    require(tensors.images || problem.mask.images == 0, "a mask with images needs their positions");
    require(tensors.queryStarts || problem.raggedRows == 0, "a ragged batch needs each sequence's first row");
    if (tensors.queryStride == 0) {
        tensors.queryStride = std::int64_t{problem.queryHeads} * problem.headSize;
    }
    if (backend != AttentionBackend::Reference) {
        const auto aligned = [](const void* data) { return reinterpret_cast<std::uintptr_t>(data) % 16 == 0; };
        require(aligned(tensors.query) && aligned(tensors.output) && aligned(tensors.keys) && aligned(tensors.values) &&
                    tensors.queryStride % 8 == 0,
                "attention's tensors and their rows must be aligned to 16 bytes");
        require(tensors.workspace != nullptr, "attention needs its workspace");
    }
    return tensors;
}

void copyToHost(void* host, const void* source, std::size_t bytes, const AttentionDevice& device) {
    if (!device.cuda) {
        std::memcpy(host, source, bytes);
    } else if constexpr (attention::kCudaBuilt) {
        attention::copyFromGpu(host, source, bytes, device);
    }
}

std::vector<float> outputRow(const AttentionProblem& problem, const AttentionTensors& tensors, int query,
                             const AttentionDevice& device) {
    std::vector<float> row(static_cast<std::size_t>(problem.queryHeads) * problem.headSize);
    std::vector<char> copy(row.size() * bytesOf(problem.activations));
    copyToHost(copy.data(), static_cast<const char*>(tensors.output) + query * copy.size(), copy.size(), device);
    attention::widenElements(copy.data(), problem.activations, row.data(), std::ssize(row));
    return row;
}

/// Where long and short sequences may be mixed, each kind gets a launch with the tiles and the splits that suit it.
template <typename Launch>
void launchByLength(Launch launch, AttentionProblem problem, const AttentionTensors& tensors,
                    const AttentionDevice& device) {
    const int few = attention::kFewRows / (problem.queryHeads / problem.kvHeads);
    if (few > 0 && problem.queries > few && problem.rows() < std::int64_t{problem.batch} * problem.queries) {
        launch(problem, tensors, device, few + 1);
        problem.queries = few;
    }
    launch(problem, tensors, device, 1);
}

}  // namespace

std::string_view nameOf(AttentionBackend backend) {
    constexpr std::string_view kNames[] = {"hopper", "portable", "cudnn", "reference"};
    return kNames[static_cast<int>(backend)];
}

std::optional<AttentionBackend> attentionBackendNamed(std::string_view name) {
    for (const AttentionBackend backend : kAttentionBackends) {
        if (nameOf(backend) == name) {
            return backend;
        }
    }
    return std::nullopt;
}

std::size_t attentionWorkspaceBytes(const AttentionDevice& device) {
    return device.cuda ? attention::flashWorkspaceBytes(device) : 256;
}

void attend(AttentionBackend backend, const AttentionProblem& problem, const AttentionTensors& tensors,
            const AttentionDevice& device) {
    const AttentionTensors checked = checkedTensors(backend, problem, tensors, device);
    const attention::ReferenceTarget everyQuery{checked.output, problem.activations, problem.rows(), problem.rows()};
    if (!device.cuda) {
        attention::referenceOnCpu(problem, checked, everyQuery);
    } else if (backend == AttentionBackend::Hopper) {
        if constexpr (attention::kHopperBuilt) {
            launchByLength(attention::attendHopper, problem, checked, device);
        }
    } else if (backend == AttentionBackend::Cudnn) {
        if constexpr (attention::kCudnnBuilt) {
            attention::attendCudnn(problem, checked, device);
        }
    } else if constexpr (attention::kCudaBuilt) {
        if (backend == AttentionBackend::Portable) {
            launchByLength(attention::attendPortable, problem, checked, device);
        } else {
            attention::referenceOnGpu(problem, checked, everyQuery, device);
        }
    }
}

AttentionError attentionError(const AttentionProblem& problem, const AttentionTensors& tensors,
                              const AttentionDevice& device, int maxTokens) {
    const AttentionTensors checked = checkedTensors(AttentionBackend::Reference, problem, tensors, device);
    std::int32_t rows = problem.rows();
    if (problem.raggedRows > 0) {
        copyToHost(&rows, tensors.queryStarts + problem.batch, sizeof rows, device);
    }
    require(rows > 0, "attention's error needs a query");
    const int count = std::clamp(maxTokens, 1, rows);
    std::vector<float> wanted(static_cast<std::size_t>(count) * problem.queryHeads * problem.headSize);
    const attention::ReferenceTarget target{wanted.data(), AttentionType::Float32, count, rows};
    if (!device.cuda) {
        attention::referenceOnCpu(problem, checked, target);
    } else if constexpr (attention::kCudaBuilt) {
        attention::referenceFromGpu(problem, checked, target, device);
    }

    double noise = 0;
    double signal = 0;
    double largest = 0;
    const float* want = wanted.data();
    for (int sample = 0; sample < count; ++sample) {
        for (const double got : outputRow(problem, checked, target.rowOf(sample), device)) {
            const double value = *want++;
            noise += (got - value) * (got - value);
            signal += value * value;
            largest = std::max(largest, std::abs(got - value));
        }
    }
    if (!std::isfinite(noise)) {
        return {std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
    }
    return {noise == 0 ? 0 : noise / signal, largest};
}

}  // namespace headcheck::kernels
