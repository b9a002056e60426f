// What each backend accepts.

#include <algorithm>
#include <bit>
#include <sstream>
#include <stdexcept>

#include "kernels/attention.h"
#include "kernels/attention/flash_call.h"
#include "kernels/attention/gpu.h"
#include "kernels/attention/mask.h"
#include "kernels/attention/reference.h"

namespace headcheck::kernels {
namespace {

using Reasons = std::vector<std::string>;

/// Without fmt, so that the vLLM plug-in builds with nothing but a CUDA toolkit.
template <typename... Parts>
std::string sentence(const Parts&... parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

/// Faults of the problem itself, which no backend can run.
Reasons faultsOf(const AttentionProblem& problem) {
    const KvLayout& cache = problem.cache;
    if (std::min({problem.batch, problem.queries, problem.maxKeys, problem.queryHeads, problem.kvHeads,
                  problem.headSize, cache.pagesPerSequence, cache.poolPages}) < 1) {
        return {"the batch, queries, keys, heads, head size and pages must each be at least 1"};
    }
    Reasons reasons;
    if (problem.queryHeads % problem.kvHeads != 0) {
        reasons.push_back(
            sentence(problem.queryHeads, " query heads cannot share ", problem.kvHeads, " KV heads evenly"));
    }
    if (problem.headSize > attention::kLargestHead) {
        reasons.push_back(sentence("head size ", problem.headSize, " is over ", attention::kLargestHead));
    }
    if (problem.mask.window < 0) {
        reasons.emplace_back("the window is negative");
    }
    if (problem.activations == AttentionType::Fp8) {
        reasons.emplace_back("queries cannot be FP8");
    }
    const std::int64_t slots = std::int64_t{cache.pagesPerSequence} * cache.pageSize;
    if (cache.pageSize < attention::kPieceKeys || !std::has_single_bit(static_cast<unsigned>(cache.pageSize))) {
        reasons.push_back(sentence("page size ", cache.pageSize, " is not a power of two of at least 16"));
    } else if (const int needed = attention::mostKeysSeen(problem, problem.queries); slots < needed) {
        reasons.push_back(sentence("a sequence's pages hold ", slots, " keys, and the call may read ", needed));
    }
    return reasons;
}

/// Head sizes are the powers of two from `leastHeadSize` to 512.
Reasons flashRefusals(const AttentionProblem& problem, const AttentionDevice& device, int leastHeadSize,
                      int alignedBytes, int sharedBytes) {
    Reasons reasons;
    const int size = problem.headSize;
    if (size < leastHeadSize || size > 512 || !std::has_single_bit(static_cast<unsigned>(size))) {
        reasons.push_back(
            sentence("head size ", size, " is not one of ", leastHeadSize == 64 ? "64, " : "", "128, 256, 512"));
    }
    if (problem.activations == AttentionType::Float32 || problem.cache.type == AttentionType::Float32) {
        reasons.emplace_back("takes no fp32 queries or cache");
    } else if (problem.cache.type != AttentionType::Fp8 && problem.cache.type != problem.activations) {
        reasons.emplace_back("the cache must have the queries' type, or FP8");
    }
    if (const auto [page, head, token] = problem.cache.strides;
        (page | head | token) * bytesOf(problem.cache.type) % alignedBytes != 0) {
        reasons.push_back(sentence("the cache's strides are not multiples of ", alignedBytes, " bytes"));
    }
    if (!(problem.scale > 0)) {
        reasons.emplace_back("the scale must be positive");
    }
    if (device.sharedBytes < sharedBytes) {
        reasons.push_back(sentence("needs ", sharedBytes / 1024, " KB of shared memory, and the GPU has ",
                                   device.sharedBytes / 1024));
    }
    return reasons;
}

std::string wrongCapability(std::string_view wanted, const AttentionDevice& device) {
    return sentence("needs compute capability ", wanted, ", and the GPU has ", device.capability / 10, ".",
                    device.capability % 10);
}

Reasons portableRefusals(const AttentionProblem& problem, const AttentionDevice& device) {
    Reasons reasons = flashRefusals(problem, device, 64, 16, attention::kPortableSharedBytes);
    if (device.capability < 80) {
        reasons.push_back(wrongCapability("8.0 or later", device));
    }
    return reasons;
}

Reasons hopperRefusals(const AttentionProblem& problem, const AttentionDevice& device) {
    if (device.capability != 90) {
        return {wrongCapability("9.0", device)};
    }
    Reasons reasons = flashRefusals(problem, device, 128, 128, attention::kHopperSharedBytes);
    if (problem.cache.type == AttentionType::Fp8) {
        reasons.emplace_back("takes no FP8 cache");
    }
    if (problem.activations == AttentionType::Float16) {
        reasons.emplace_back("takes no fp16");
    }
    if (!attention::kHopperBuilt) {
        reasons.emplace_back("this build has no kernels for sm_90a");
    }
    return reasons;
}

/// First what cannot be put to cuDNN, and then its own answer.
Reasons refusalsOfCudnn(const AttentionProblem& problem, [[maybe_unused]] const AttentionDevice& device) {
    Reasons reasons;
    if (problem.activations != AttentionType::Bfloat16 || problem.cache.type != AttentionType::Bfloat16) {
        reasons.emplace_back("takes only bf16 queries with a bf16 cache");
    }
    if (problem.raggedRows > 0 || problem.cache.strides != KvStrides()) {
        reasons.emplace_back("takes only dense pools, and sequences with equally many queries");
    }
    if (problem.mask.images > 0 || (problem.mask.window > 0 && problem.mask.windowFromFirstQuery)) {
        reasons.emplace_back("takes only masks that are a band along the diagonal");
    }
    if (problem.headSize % 8 != 0) {
        reasons.push_back(sentence("head size ", problem.headSize, " is not a multiple of 8"));
    }
    if constexpr (!attention::kCudnnBuilt) {
        reasons.emplace_back("this build has no cuDNN: install cuDNN 9's headers and build it again");
    } else if (reasons.empty()) {
        reasons = attention::cudnnRefusals(problem, device);
    }
    return reasons;
}

}  // namespace

std::vector<std::string> supports(AttentionBackend backend, const AttentionProblem& problem,
                                  const AttentionDevice& device) {
    if (Reasons faults = faultsOf(problem); !faults.empty()) {
        return faults;
    }
    if (!device.cuda) {
        return backend == AttentionBackend::Reference ? Reasons{} : Reasons{"needs an NVIDIA GPU"};
    }
    if (!attention::kCudaBuilt) {
        return {"this build has no CUDA kernels"};
    }
    switch (backend) {
    case AttentionBackend::Hopper:
        return hopperRefusals(problem, device);
    case AttentionBackend::Portable:
        return portableRefusals(problem, device);
    case AttentionBackend::Cudnn:
        return refusalsOfCudnn(problem, device);
    case AttentionBackend::Reference:
        break;
    }
    return {};
}

std::string joinReasons(const std::vector<std::string>& reasons) {
    std::string text;
    for (const std::string& reason : reasons) {
        text += (text.empty() ? "" : "; ") + reason;
    }
    return text;
}

AttentionBackend bestAttentionBackend(const AttentionProblem& problem, const AttentionDevice& device) {
    Reasons reasons;
    for (const auto backend : {AttentionBackend::Hopper, AttentionBackend::Portable, AttentionBackend::Reference}) {
        reasons = supports(backend, problem, device);
        if (reasons.empty()) {
            return backend;
        }
    }
    throw std::invalid_argument("no attention backend can run this: " + joinReasons(reasons));
}

}  // namespace headcheck::kernels
