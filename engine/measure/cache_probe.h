#pragma once

#include <map>
#include <string>

#include "engine/runtime/pass_observer.h"
#include "kernels/device.h"

namespace headcheck {

/// Measures what an FP8 cache adds to attention's output, which AttentionProbe cannot see, as its reference reads the
/// same cache. Every layer's first rows are cached twice more, with and without FP8, and attended to by `reference`.
/// It follows a chunk whose first `rows` rows start a prompt.
class CacheProbe : public PassObserver {
public:
    CacheProbe(kernels::Device& device, int rows);

    void afterCaching(const PlannedLayer& layer, const kernels::RotateAndCache& step) override;

    /// For each kind, the NMSE of its worst layer.
    const std::map<std::string, double>& errors() const { return errors_; }

private:
    std::vector<float> attendWith(kernels::DataType cacheType, const PlannedLayer& layer,
                                  kernels::RotateAndCache step) const;

    kernels::Device* device_;
    int rows_;
    std::map<std::string, double> errors_;
};

}  // namespace headcheck
