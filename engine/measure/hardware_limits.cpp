#include "engine/measure/hardware_limits.h"

#include <algorithm>
#include <cmath>

#include "engine/measure/repeat_timer.h"

namespace headcheck {
namespace {

double productMs(kernels::Device& device, std::int64_t rows, std::int64_t outputs, std::int64_t inputs) {
    const kernels::Weight weight = device.syntheticWeight({.rows = outputs, .columns = inputs}, 0.01F, 1);
    const kernels::OwnedTensor input = device.allocate(device.activationType(), rows, inputs);
    const kernels::OwnedTensor output = device.allocate(device.activationType(), rows, outputs);
    device.run(kernels::Fill{.target = input, .low = -1, .high = 1});
    const auto work = [&] { device.run(kernels::Product{.input = input, .weight = &weight, .output = output}); };
    work();
    return repeatedMs(device, work);
}

/// Pairs of a query and a key that the mask allows.
double attendedPairs(const LayerSpec& layer, int rows, int context) {
    double pairs = 0;
    for (int position = context - rows; position < context; ++position) {
        const int seen = layer.causal ? position + 1 : context;
        pairs += layer.window > 0 ? std::min(seen, layer.window) : seen;
    }
    return pairs;
}

}  // namespace

DeviceLimits measureHardwareLimits(kernels::Device& device, std::size_t weightBytes) {
    constexpr std::int64_t kWidth = 4096;
    const bool gpu = device.facts().kind == kernels::DeviceKind::Cuda;
    const std::size_t wanted = gpu ? std::size_t{2} << 30 : std::min(std::size_t{256} << 20, weightBytes);
    const auto outputs = static_cast<std::int64_t>(
        std::max<std::size_t>(std::min(wanted, device.freeBytes() / 2) / (kWidth * 2) / 128, 1) * 128);
    const std::int64_t rows = gpu ? 4096 : 256;
    const std::int64_t wide = gpu ? 2 * kWidth : kWidth / 2;
    return {
        .gigabytesPerSecond = static_cast<double>(outputs * kWidth * 2) / productMs(device, 1, outputs, kWidth) / 1e6,
        .teraflops = static_cast<double>(2 * rows * wide * wide) / productMs(device, rows, wide, wide) / 1e9};
}

void StepCost::addProduct(const kernels::Weight& weight, double rows, double times) {
    bytes += times * static_cast<double>(weight.bytes());
    // The tensor cores multiply FP8 at twice the rate.
    operations +=
        times * (weight.shape.fp8Input ? 1 : 2) * rows * static_cast<double>(weight.shape.rows * weight.shape.columns);
}

void StepCost::addProducts(const DecoderPlan& plan, const DecoderWeights& weights, double allRows) {
    const ExpertSpec& experts = plan.model.experts;
    addProduct(weights.perLayerModelProjection, allRows);
    for (std::size_t place = 0; place < plan.layers.size(); ++place) {
        const PlannedLayer& layer = plan.layers[place];
        const LayerWeights& own = weights.layers[place];
        for (const kernels::Weight* weight : {&own.qkv, &own.output, &own.gateUp, &own.down, &own.experts.router,
                                              &own.perLayerGate, &own.perLayerProjection}) {
            addProduct(*weight, allRows, layer.standsFor);
        }
        if (layer.spec.hasExperts) {
            // The share of the experts that evenly routed rows reach.
            const double reached = 1 - std::pow(1 - static_cast<double>(experts.active) / experts.count, allRows);
            for (const kernels::Weight* weight : {&own.experts.matrices.gateUp, &own.experts.matrices.down}) {
                addProduct(*weight, allRows * experts.active / reached, layer.standsFor * reached);
            }
        }
    }
}

void StepCost::addAttention(const DecoderPlan& plan, int sequences, int rows, int context, int bytesPerCachedValue) {
    for (const PlannedLayer& layer : plan.layers) {
        const double copies = static_cast<double>(layer.standsFor) * sequences;
        const int keys = layer.spec.window > 0 ? std::min(context, layer.spec.window + rows - 1) : context;
        bytes += copies * keys * 2 * layer.keyWidth() * bytesPerCachedValue;
        operations += copies * 4 * layer.queryWidth() * attendedPairs(layer.spec, rows, context);
    }
}

double StepCost::leastMs(const DeviceLimits& limits) const {
    return std::max(bytes / limits.gigabytesPerSecond / 1e6, operations / limits.teraflops / 1e9);
}

}  // namespace headcheck
