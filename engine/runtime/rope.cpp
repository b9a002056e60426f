#include "engine/runtime/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace headcheck {
namespace {

/// Llama 3 slows the long waves by the whole factor, leaves the short ones, and blends those between.
double llama3Frequency(const RopeSpec& rope, double frequency) {
    const double turns = static_cast<double>(rope.originalMaxPositions) * frequency / (2 * std::numbers::pi);
    const double kept =
        std::clamp((turns - rope.lowFrequencyFactor) / (rope.highFrequencyFactor - rope.lowFrequencyFactor), 0.0, 1.0);
    return frequency * (kept + (1 - kept) / rope.factor);
}

}  // namespace

std::vector<float> ropeFrequencies(const RopeSpec& rope, int headSize) {
    std::vector<float> frequencies(headSize / 2);
    const int turning = static_cast<int>(std::clamp(rope.partialFactor, 0.0, 1.0) * headSize / 2);
    for (int pair = 0; pair < turning; ++pair) {
        const double plain = std::pow(rope.theta, -2.0 * pair / headSize);
        const double scaled = rope.type == "llama3" ? llama3Frequency(rope, plain) : plain / rope.factor;
        frequencies[pair] = static_cast<float>(rope.type == "default" ? plain : scaled);
    }
    return frequencies;
}

}  // namespace headcheck
