#pragma once

// Attention over a paged cache: softmax(scale * Q Kᵀ under a mask) V, with its backends.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#ifdef __CUDACC__
#define HEADCHECK_ATTENTION_INLINE __host__ __device__ inline
#else
#define HEADCHECK_ATTENTION_INLINE inline
#endif

namespace headcheck::kernels {

/// Float32 is for the `reference` backend alone, and Fp8 (e4m3) for the cache alone.
enum class AttentionType { Float32, Bfloat16, Fp8 };

constexpr int bytesOf(AttentionType type) {
    return type == AttentionType::Float32 ? 4 : type == AttentionType::Bfloat16 ? 2 : 1;
}

/// Which keys j the query at position i sees.
struct AttentionMask {
    bool causal = true;  ///< j <= i
    int window = 0;      ///< |i - j| < window; 0 for none
    /// Every query looks back as far as the key `window` places before the call's first query.
    bool windowFromFirstQuery = false;
    /// A causal query also sees the keys up to its entry in AttentionTensors::blockEnds.
    bool imageBlocks = false;

    bool operator==(const AttentionMask&) const = default;
};

/// Keys and values are two pools of [page][kvHead][token in page][headSize].
/// Each sequence has `pagesPerSequence` entries in the page table, used as a ring: a layer with a window needs only
/// ringPages() of them. Slots that no query sees may hold anything, NaN too; every table entry must name a real page.
struct KvLayout {
    AttentionType type = AttentionType::Bfloat16;
    int pageSize = 64;  ///< tokens; a power of two, at least 16. 64 and more are fastest.
    int pagesPerSequence = 0;
    int poolPages = 0;  ///< pages in each pool

    bool operator==(const KvLayout&) const = default;
};

/// Pages that hold a window and the `queries` positions which one call adds.
constexpr int ringPages(int window, int queries, int pageSize) {
    return (window + queries + pageSize - 1) / pageSize;
}

/// Offset in elements, into either pool, of one head's vector. `pages` is the sequence's row of the page table.
HEADCHECK_ATTENTION_INLINE std::int64_t kvOffset(const KvLayout& layout, const std::int32_t* pages, int position,
                                                 int kvHead, int kvHeads, int headSize) {
    const std::int64_t page = pages[position / layout.pageSize % layout.pagesPerSequence];
    return ((page * kvHeads + kvHead) * layout.pageSize + position % layout.pageSize) * headSize;
}

/// All that the host knows of a call. Lengths are in device memory, so that one CUDA graph serves a growing context.
struct AttentionProblem {
    int batch = 1;
    int queries = 1;  ///< for each sequence; they are its last positions, and their keys are in the cache already
    int maxKeys = 0;  ///< no length is greater; a loose bound costs next to nothing
    int queryHeads = 0;
    int kvHeads = 0;
    int headSize = 0;
    float scale = 1;
    AttentionMask mask;
    KvLayout cache;
    AttentionType activations = AttentionType::Bfloat16;  ///< of query and output

    bool operator==(const AttentionProblem&) const = default;
};

/// Pointers into the device's memory, aligned to 16 bytes (the integers to 4).
struct AttentionTensors {
    const void* query = nullptr;   ///< [batch * queries][queryHeads][headSize]
    std::int64_t queryStride = 0;  ///< elements from one token to the next; 0 if they are dense
    void* output = nullptr;        ///< as query, dense
    const void* keys = nullptr;
    const void* values = nullptr;
    float keyScale = 1;  ///< a key is its stored value times this
    float valueScale = 1;
    const std::int32_t* pageTable = nullptr;  ///< [batch][pagesPerSequence]
    /// [batch]: keys of each sequence, the queries' own included. Queries before position 0 give zeros.
    const std::int32_t* lengths = nullptr;
    /// [batch * queries], with mask.imageBlocks: the last position of the query's image block, or 0 for text.
    const std::int32_t* blockEnds = nullptr;
    /// attentionWorkspaceBytes(), aligned to 256. All calls on one stream may share it.
    void* workspace = nullptr;
};

/// The device as attention may use it. Lowering the figures holds a run to a smaller card.
struct AttentionDevice {
    bool cuda = false;
    int capability = 0;  ///< 86 for sm_86
    int multiprocessors = 0;
    int sharedBytes = 0;     ///< the most that one block may have
    void* stream = nullptr;  ///< cudaStream_t
};

enum class AttentionBackend { Hopper, Portable, Cudnn, Reference };

/// In order of preference.
inline constexpr AttentionBackend kAttentionBackends[] = {AttentionBackend::Hopper, AttentionBackend::Portable,
                                                          AttentionBackend::Cudnn, AttentionBackend::Reference};

std::string_view nameOf(AttentionBackend backend);
std::optional<AttentionBackend> attentionBackendNamed(std::string_view name);

/// Every reason why the backend cannot run the problem; none if it can. On the CPU there is only `reference`.
std::vector<std::string> supports(AttentionBackend backend, const AttentionProblem& problem,
                                  const AttentionDevice& device);

/// The fastest of our own backends that runs the problem. Throws std::invalid_argument with the reasons if none does.
AttentionBackend bestAttentionBackend(const AttentionProblem& problem, const AttentionDevice& device);

/// Enough for every problem on this device, with any backend.
std::size_t attentionWorkspaceBytes(const AttentionDevice& device);

/// Queues the call on the device's stream; it may be captured in a graph. Throws std::invalid_argument with the
/// backend's reasons, and std::runtime_error if CUDA refuses the launch.
void attend(AttentionBackend backend, const AttentionProblem& problem, const AttentionTensors& tensors,
            const AttentionDevice& device);

struct AttentionError {
    double nmse = 0;  ///< infinite if a checked output is not finite
    double maxAbs = 0;
};

/// Compares tensors.output with fp32 attention on the same inputs, for all heads of at most `maxTokens` evenly spread
/// queries, the last among them. Waits for the stream, so it cannot be captured.
AttentionError attentionError(const AttentionProblem& problem, const AttentionTensors& tensors,
                              const AttentionDevice& device, int maxTokens = 32);

}  // namespace headcheck::kernels
