#pragma once

#include <cstdint>
#include <vector>

#include "engine/runtime/arena.h"
#include "engine/runtime/batch_shape.h"
#include "engine/runtime/decoder_plan.h"
#include "engine/runtime/page_rings.h"
#include "kernels/attention.h"

namespace headcheck {

constexpr kernels::AttentionType attentionTypeOf(kernels::DataType type) {
    return type == kernels::DataType::Fp8    ? kernels::AttentionType::Fp8
           : type == kernels::DataType::Bf16 ? kernels::AttentionType::Bfloat16
                                             : kernels::AttentionType::Float32;
}

struct CacheView {
    kernels::KvLayout layout;
    const std::int32_t* pageTable = nullptr;
    void* keys = nullptr;
    void* values = nullptr;
    kernels::CacheScales keyScales;
    kernels::CacheScales valueScales;
};

/// One rank's paged keys and values, for the layers of one decoder.
class KvCache {
public:
    KvCache(const DecoderPlan& plan, const BatchShape& shape, Arena& arena);

    /// Makes room for its positions in every layer.
    void beginChunk(const Chunk& chunk);
    /// After the last chunk.
    void beginSteps();

    /// `layer` is a place in the plan, of a layer that owns its cache.
    CacheView view(int layer, bool forChunk) const;

private:
    /// Full layers have a pool each; sliding layers of one shape share one.
    struct Pool {
        PageRings rings;
        kernels::Tensor keys;
        kernels::Tensor values;
        kernels::Tensor stepTables;
        kernels::Tensor chunkTables;
        int layers = 0;
    };
    struct Place {
        int pool = -1;
        int member = 0;
    };

    kernels::Device* device_;
    kernels::AttentionType type_;
    int sequences_;
    int pieces_ = 1;  ///< Of the latest chunk.
    std::vector<Pool> pools_;
    std::vector<Place> places_;
};

}  // namespace headcheck
