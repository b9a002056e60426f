#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/weights/weight_source.h"
#include "kernels/device.h"

namespace headcheck {

struct ExpertWeights {
    kernels::Weight gateUp;  ///< For each expert, the gate's rows and then those of `up`.
    kernels::Weight down;
};

/// Puts a source's weights on a device. Build a model twice: with a `survey`, which checks every name and shape and
/// counts the bytes but allocates nothing and returns empty tensors; then, if it fits, with a loader that loads.
class WeightLoader {
public:
    /// Told the bytes loaded so far. It may throw, to cancel.
    using Progress = std::function<void(std::size_t)>;

    WeightLoader(const WeightSource& source, kernels::Device& device, Progress progress = {});
    static WeightLoader survey(const WeightSource& source, kernels::Device& device);

    const WeightSource& source() const { return *source_; }
    /// On the device, of all that was asked for so far.
    std::size_t bytes() const { return bytes_; }
    /// The commonest packed format so far; Bf16 if nothing is packed.
    kernels::WeightFormat mainFormat() const;
    /// Whether any packed matrix so far meets its input in bf16.
    bool anyWeightOnly() const { return anyWeightOnly_; }

    /// One row of F32. `name` is the whole name: "norm.weight", "layers.3.router.scale".
    kernels::OwnedTensor vector(const std::string& name, std::int64_t count);
    /// One row of F32 that the caller computed; no tensor for no values.
    kernels::OwnedTensor constants(const std::vector<float>& values);
    /// The same in I32.
    kernels::OwnedTensor integers(const std::vector<std::int32_t>& values);
    /// "layers.3.layer_scalar".
    float scalar(const std::string& name) const;
    /// Always Bf16, so that `dense()` can be gathered from.
    kernels::Weight table(const MatrixPart& part);
    /// The parts' rows stacked (q, k, v; gate, up), still packed. An empty result in a survey has its `shape`.
    kernels::Weight matrix(std::vector<MatrixPart> parts);
    ExpertWeights experts(const ExpertLayer& layer);

private:
    kernels::Weight load(const WeightSource::Stack& stack);
    template <typename Value>
    kernels::OwnedTensor list(kernels::DataType type, const std::vector<Value>& values);
    void advance(std::size_t bytes);

    const WeightSource* source_;
    kernels::Device* device_;
    Progress progress_;
    bool surveying_ = false;
    bool anyWeightOnly_ = false;
    std::size_t bytes_ = 0;
    std::vector<std::int64_t> rowsByFormat_ = std::vector<std::int64_t>(4);
};

}  // namespace headcheck
