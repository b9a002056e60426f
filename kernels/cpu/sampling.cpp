#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "kernels/cpu/cpu.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cpu {
namespace {

/// The smallest logit that top-k and then top-p keep. Its equals are all kept.
float smallestKept(std::span<const float> logits, const Sampling& sampling) {
    const bool cutsCount = sampling.topK > 0 && sampling.topK < std::ssize(logits);
    if (!cutsCount && sampling.topP >= 1) {
        return -INFINITY;
    }
    std::vector<float> kept(logits.begin(), logits.end());
    if (cutsCount) {
        std::ranges::nth_element(kept, kept.begin() + sampling.topK - 1, std::greater());
        const float least = kept[sampling.topK - 1];
        std::erase_if(kept, [&](float logit) { return logit < least; });
    }
    std::ranges::sort(kept, std::greater());
    const auto mass = [&](float logit) { return std::exp((logit - kept[0]) / sampling.temperature); };
    double wanted = 0;
    for (const float logit : kept) {
        wanted += double{sampling.topP} * mass(logit);
    }
    for (const float logit : kept) {
        wanted -= mass(logit);
        if (wanted <= 0 && sampling.topP < 1) {
            return logit;
        }
    }
    return kept.back();
}

int32_t sampleRow(const Sample& sample, int64_t row) {
    const std::span<const float> logits(sample.logits.row<float>(row), sample.logits.columns);
    if (!std::ranges::all_of(logits, [](float logit) { return logit < INFINITY; })) {
        return -1;
    }
    auto best = static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin());
    const float temperature = sample.sampling.temperature;
    if (temperature > 0) {
        const float least = smallestKept(logits, sample.sampling);
        const uint64_t key = noiseKey(sample, row);
        float bestScore = -INFINITY;
        for (int32_t column = 0; column < std::ssize(logits); ++column) {
            if (logits[column] < least) {
                continue;
            }
            const float score = logits[column] + temperature * gumbelNoise(key, tokenOf(sample, column));
            if (score > bestScore) {
                bestScore = score;
                best = column;
            }
        }
    }
    return tokenOf(sample, best);
}

}  // namespace

void run(const Sample& sample) {
#pragma omp parallel for if (sample.logits.rows > 1 && sample.logits.count() > kParallelElements)
    for (int64_t row = 0; row < sample.logits.rows; ++row) {
        sample.tokens.row<int32_t>()[row] = sampleRow(sample, row);
    }
}

void run(const LogProbabilities& log) {
#pragma omp parallel for if (log.logits.rows > 1 && log.logits.count() > kParallelElements)
    for (int64_t row = 0; row < log.logits.rows; ++row) {
        const std::span<const float> logits(log.logits.row<float>(row), log.logits.columns);
        const float largest = std::ranges::max(logits);
        double total = 0;
        for (const float logit : logits) {
            total += std::exp(logit - largest);
        }
        const auto offset = static_cast<float>(largest + std::log(total));
        for (int64_t index = 0; index < log.output.columns; ++index) {
            const int64_t token = log.tokens ? log.tokens.row<int32_t>(row)[index] : index;
            log.output.row<float>(row)[index] = token >= 0 && token < std::ssize(logits) ? logits[token] - offset : NAN;
        }
    }
}

}  // namespace headcheck::kernels::cpu
