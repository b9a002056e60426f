#include "engine/runtime/kv_cache.h"

namespace headcheck {

KvCache::KvCache(const DecoderPlan& plan, const BatchShape& shape, Arena& arena)
    : device_(&arena.device()), sequences_(shape.sequences), places_(plan.layers.size()) {
    const kernels::DataType stored = shape.fp8Cache ? kernels::DataType::Fp8 : device_->activationType();
    type_ = attentionTypeOf(stored);
    for (std::size_t first = 0; first < plan.layers.size(); ++first) {
        const PlannedLayer& layer = plan.layers[first];
        if (!layer.spec.ownsCache() || places_[first].pool >= 0) {
            continue;
        }
        int members = 0;
        for (std::size_t other = first; other < plan.layers.size(); ++other) {
            const PlannedLayer& peer = plan.layers[other];
            const bool alike = peer.spec.ownsCache() && peer.spec.window == layer.spec.window &&
                               peer.kvHeads == layer.kvHeads && peer.spec.headSize == layer.spec.headSize;
            if (other == first || (alike && layer.spec.window > 0)) {
                places_[other] = {static_cast<int>(pools_.size()), members++};
            }
        }
        const PageRings rings(members * shape.sequences, shape.capacity, layer.spec.window, shape.stepRows, shape.chunk,
                              shape.sequences);
        const std::int64_t pageSize = std::int64_t{kPageTokens} * layer.keyWidth();
        pools_.push_back(
            {.rings = rings,
             .keys = arena.take(stored, rings.poolPages(), pageSize),
             .values = arena.take(stored, rings.poolPages(), pageSize),
             .stepTables = arena.take(kernels::DataType::I32, members, shape.sequences * rings.pagesPerRing()),
             .chunkTables = arena.take(kernels::DataType::I32, members, shape.sequences * rings.chunkPages()),
             .layers = members});
    }
}

void KvCache::beginChunk(const Chunk& chunk) {
    pieces_ = static_cast<int>(chunk.size());
    for (Pool& pool : pools_) {
        std::vector<std::int32_t> tables;
        for (int member = 0; member < pool.layers; ++member) {
            const std::vector<std::int32_t> table = pool.rings.tableForChunk(member * sequences_, chunk);
            tables.insert(tables.end(), table.begin(), table.end());
        }
        device_->write(pool.chunkTables.reshaped(1, std::ssize(tables)), tables);
    }
}

void KvCache::beginSteps() {
    for (const Pool& pool : pools_) {
        device_->write(pool.stepTables, pool.rings.table());
    }
}

CacheView KvCache::view(int layer, bool forChunk) const {
    const Place place = places_[layer];
    const Pool& pool = pools_[place.pool];
    return {.layout = {.type = type_,
                       .pageSize = kPageTokens,
                       .pagesPerSequence = forChunk ? pool.rings.chunkPages() : pool.rings.pagesPerRing(),
                       .poolPages = pool.rings.poolPages()},
            .pageTable = forChunk
                             ? pool.chunkTables.row<std::int32_t>() + place.member * pieces_ * pool.rings.chunkPages()
                             : pool.stepTables.row<std::int32_t>(place.member),
            .keys = pool.keys.data,
            .values = pool.values.data};
}

}  // namespace headcheck
