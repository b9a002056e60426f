#pragma once

// Attention for other languages: the vLLM plug-in calls it through ctypes. See kernels/attention.h for what each field
// means. Every field takes 8 bytes, and packaging/vllm/headcheck_vllm/kernels.py repeats their order.

#include <cstddef>
#include <cstdint>

extern "C" {

struct HeadcheckAttentionCall {
    std::int64_t backend;     ///< An AttentionBackend.
    std::int64_t capability;  ///< 0 for the CPU.
    std::int64_t multiprocessors;
    std::int64_t sharedBytes;
    void* stream;
    void* workspace;

    std::int64_t queryHeads;
    std::int64_t kvHeads;
    std::int64_t headSize;
    double scale;
    std::int64_t window;
    std::int64_t causal;
    const std::int32_t* images;
    std::int64_t imagesPerSequence;

    std::int64_t queryType;  ///< An AttentionType, as is the cache's.
    const void* query;
    std::int64_t queryStride;
    void* output;
    std::int64_t rows;
    std::int64_t sequences;
    std::int64_t mostQueries;
    std::int64_t mostKeys;
    const std::int32_t* queryStarts;
    const std::int32_t* lengths;

    std::int64_t cacheType;
    const void* keys;
    const void* values;
    std::int64_t pages;
    std::int64_t pageSize;
    std::int64_t pageStride;
    std::int64_t headStride;
    std::int64_t tokenStride;
    const std::int32_t* pageTable;
    std::int64_t pagesPerSequence;
    const float* keyScales;
    const float* valueScales;
    std::int64_t scaleStride;
};

/// Queues the call, and returns 0. Returns 1, having queued nothing, if the backend cannot run it, and 2 if CUDA fails;
/// headcheckAttentionError then gives the reason on the same thread.
[[gnu::visibility("default")]] int headcheckAttend(const HeadcheckAttentionCall* call);
[[gnu::visibility("default")]] const char* headcheckAttentionError();
[[gnu::visibility("default")]] std::size_t headcheckAttentionWorkspaceBytes(int multiprocessors);
}
