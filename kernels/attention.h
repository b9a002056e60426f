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

/// Float32 is for the `reference` backend alone, and Fp8 (e4m3) for the cache alone. The vLLM plug-in knows
/// these by their numbers, as it does the backends.
enum class AttentionType { Float32, Bfloat16, Fp8, Float16 };

constexpr int bytesOf(AttentionType type) {
    return type == AttentionType::Float32 ? 4 : type == AttentionType::Fp8 ? 1 : 2;
}

/// Which keys j the query at position i sees.
struct AttentionMask {
    bool causal = true;  ///< j <= i
    int window = 0;      ///< |i - j| < window; 0 for none
    /// Every query looks back as far as the key `window` places before the call's first query.
    bool windowFromFirstQuery = false;
    /// Entries for each sequence in AttentionTensors::images. A causal query in an image also sees the rest of it.
    int images = 0;

    bool operator==(const AttentionMask&) const = default;
};

/// Elements from one page, KV head or token of a pool to the next.
struct KvStrides {
    std::int64_t page = 0;
    std::int64_t head = 0;
    std::int64_t token = 0;

    bool operator==(const KvStrides&) const = default;
};

/// Keys and values are two pools of [page][kvHead][token in page][headSize], which may be interleaved.
/// Each sequence has `pagesPerSequence` entries in the page table, used as a ring: a layer with a window needs only
/// ringPages() of them. Slots that no query sees may hold anything, NaN too; every table entry must name a real page.
struct KvLayout {
    AttentionType type = AttentionType::Bfloat16;
    int pageSize = 64;  ///< tokens; a power of two, at least 16. 64 and more are fastest.
    int pagesPerSequence = 0;
    int poolPages = 0;  ///< pages in each pool
    KvStrides strides;  ///< All 0 for dense pools.

    HEADCHECK_ATTENTION_INLINE KvStrides stridesFor(int kvHeads, int headSize) const {
        const std::int64_t head = std::int64_t{pageSize} * headSize;
        return strides.token > 0 ? strides : KvStrides{kvHeads * head, head, headSize};
    }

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
    const KvStrides strides = layout.stridesFor(kvHeads, headSize);
    return page * strides.page + kvHead * strides.head + position % layout.pageSize * strides.token;
}

/// What the stored keys or values are multiplied by, in device memory.
struct CacheScales {
    const float* data = nullptr;  ///< Null for 1.
    int stride = 0;               ///< From one KV head's to the next's; 0 if they share one.

    HEADCHECK_ATTENTION_INLINE float of(int kvHead) const { return data != nullptr ? data[kvHead * stride] : 1; }
};

/// The last of `count` sequences whose start is at most `index`. Starts never fall.
template <typename StartOf>
HEADCHECK_ATTENTION_INLINE int sequenceHolding(int index, int count, StartOf startOf) {
    int low = 0;
    while (count > 1) {
        const int half = count / 2;
        low += startOf(low + half) <= index ? half : 0;
        count -= half;
    }
    return low;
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
    /// Above 0 for a ragged batch: the rows of the query, padding included. AttentionTensors::queryStarts then gives
    /// each sequence its own number of queries, from 0 up to `queries`.
    int raggedRows = 0;

    HEADCHECK_ATTENTION_INLINE int rows() const { return raggedRows > 0 ? raggedRows : batch * queries; }
    bool operator==(const AttentionProblem&) const = default;
};

/// Pointers into the device's memory, aligned to 16 bytes (the integers to 4).
struct AttentionTensors {
    const void* query = nullptr;   ///< [rows][queryHeads][headSize]
    std::int64_t queryStride = 0;  ///< elements from one token to the next; 0 if they are dense
    void* output = nullptr;        ///< as query, dense; padding rows are not written
    const void* keys = nullptr;
    const void* values = nullptr;
    CacheScales keyScales;
    CacheScales valueScales;
    const std::int32_t* pageTable = nullptr;  ///< [batch][pagesPerSequence]
    /// [batch]: keys of each sequence, the queries' own included. Queries before position 0 give zeros.
    const std::int32_t* lengths = nullptr;
    /// [batch + 1], for a ragged batch: each sequence's first row, and then the first row of padding.
    const std::int32_t* queryStarts = nullptr;
    /// [batch][mask.images][2]: the first and the last position of each image. An unused entry is (0, 0).
    const std::int32_t* images = nullptr;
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

/// Those reasons as one text.
std::string joinReasons(const std::vector<std::string>& reasons);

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
