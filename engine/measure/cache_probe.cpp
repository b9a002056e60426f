#include "engine/measure/cache_probe.h"

#include <algorithm>
#include <cmath>

#include "engine/runtime/kv_cache.h"

namespace headcheck {
namespace {

constexpr int kProbedKeys = 256;
constexpr int kProbedQueries = 8;

}  // namespace

CacheProbe::CacheProbe(kernels::Device& device, int rows) : device_(&device), rows_(std::min(rows, kProbedKeys)) {}

std::vector<float> CacheProbe::attendWith(kernels::DataType cacheType, const PlannedLayer& layer,
                                          kernels::RotateAndCache step) const {
    const int count = std::min(rows_, kProbedQueries);
    const kernels::Tensor queries = step.queries.sliceRows(rows_ - count, count);
    const kernels::OwnedTensor pools = device_->allocate(cacheType, 2, std::int64_t{kProbedKeys} * layer.keyWidth());
    const kernels::OwnedTensor output = device_->allocate(queries.type, count, layer.queryWidth());
    const kernels::OwnedTensor pageAndLength = device_->allocate(kernels::DataType::I32, 1, 2);
    device_->write(pageAndLength, std::vector<std::int32_t>{0, rows_});

    step.queries = step.sequences = {};
    step.keys = step.keys.sliceRows(0, rows_);
    step.values = step.values.sliceRows(0, rows_);
    step.positions = step.positions.sliceColumns(0, rows_);
    step.rowsPerSequence = rows_;
    step.cache = {attentionTypeOf(cacheType), kProbedKeys, 1, 1};
    step.pageTable = pageAndLength.row<std::int32_t>();
    step.keyPool = pools.row<char>(0);
    step.valuePool = pools.row<char>(1);
    device_->run(step);
    kernels::attend(kernels::AttentionBackend::Reference,
                    {.queries = count,
                     .maxKeys = rows_,
                     .queryHeads = layer.heads,
                     .kvHeads = layer.kvHeads,
                     .headSize = layer.spec.headSize,
                     .scale = static_cast<float>(layer.spec.scale),
                     .mask = {.window = layer.spec.window},
                     .cache = step.cache,
                     .activations = attentionTypeOf(queries.type)},
                    {.query = queries.data,
                     .queryStride = queries.stride,
                     .output = output.data,
                     .keys = step.keyPool,
                     .values = step.valuePool,
                     .keyScales = step.keyScales,
                     .valueScales = step.valueScales,
                     .pageTable = step.pageTable,
                     .lengths = step.pageTable + 1},
                    device_->attentionDevice());
    return device_->readFloats(output);
}

void CacheProbe::afterCaching(const PlannedLayer& layer, const kernels::RotateAndCache& step) {
    const std::vector<float> exact = attendWith(kernels::DataType::F32, layer, step);
    const std::vector<float> rounded = attendWith(kernels::DataType::Fp8, layer, step);
    double noise = 0;
    double signal = 0;
    for (std::size_t at = 0; at < exact.size(); ++at) {
        noise += std::pow(double{rounded[at]} - exact[at], 2);
        signal += std::pow(exact[at], 2);
    }
    if (std::isfinite(noise / signal)) {
        errors_[layer.kind] = std::max(errors_[layer.kind], noise / signal);
    }
}

}  // namespace headcheck
