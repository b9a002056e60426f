#pragma once

#include "engine/protocol/events.h"
#include "engine/runtime/decoder_weights.h"
#include "kernels/device.h"

namespace headcheck {

/// The rate at which a one-row product reads a large matrix, and the rate of a large bf16 product. No phases. A small
/// model stays in a CPU's cache, so there the matrix is no larger than `weightBytes`.
DeviceLimits measureHardwareLimits(kernels::Device& device, std::size_t weightBytes);

/// The least that a step must read and compute.
struct StepCost {
    double bytes = 0;
    double operations = 0;

    void addProduct(const kernels::Weight& weight, double rows, double times = 1);

    /// Those of all layers.
    void addProducts(const DecoderPlan& plan, const DecoderWeights& weights, double allRows);
    /// Of all layers, where each sequence has `rows` new rows, and `context` positions with them.
    void addAttention(const DecoderPlan& plan, int sequences, int rows, int context, int bytesPerCachedValue);

    double leastMs(const DeviceLimits& limits) const;
};

}  // namespace headcheck
