#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/attention.h"
#include "kernels/device.h"

namespace headcheck::kernels {

struct AttentionCase {
    int queryHeads = 4;
    int kvHeads = 2;
    int headSize = 64;
    int queries = 1;
    std::vector<int> lengths;
    AttentionMask mask;
    int pageSize = 16;
    AttentionType cache = AttentionType::Bfloat16;
    AttentionType activations = AttentionType::Bfloat16;
    float scoreDeviation = 2;
    bool scaled = true;       ///< Each KV head has scales of its own.
    int maxKeys = 0;          ///< 0 for the greatest length
    int multiprocessors = 0;  ///< Fewer than the GPU has give each block more work; 0 for all.
    /// For a ragged batch, each sequence's queries; `queries` is then a bound. Three rows of padding follow them.
    std::vector<int> ragged;
    bool interleaved = false;  ///< As vLLM lays its cache out: page, token, head, and then key and value.

    std::string name() const;
};

/// Random inputs laid out as unkindly as the interface allows: shuffled pages, rings that have wrapped, NaN in every
/// slot that no query sees and between the queries' rows.
class AttentionRig {
public:
    explicit AttentionRig(const AttentionCase& given);

    struct Result {
        std::vector<float> output;
        bool guardsIntact = false;  ///< The bytes on both sides of the output and the workspace, and the padding rows.
        AttentionError reported;    ///< By attentionError().
    };

    const AttentionProblem& problem() const { return problem_; }
    /// The output and the workspace start as NaN. With `shortenBy`, the call is captured while the lengths in memory
    /// are that much shorter, and then replayed.
    Result run(Device& device, AttentionBackend backend, int shortenBy = 0) const;
    /// Attention written out from its definition, in double, without pages.
    std::vector<float> byDefinition() const;

private:
    int queriesOf(int sequence) const { return starts_[sequence + 1] - starts_[sequence]; }
    bool sees(int sequence, int token, int key) const;
    std::int64_t valuesOffset() const;
    std::vector<char> pools() const;

    AttentionCase case_;
    AttentionProblem problem_;
    std::int64_t queryStride_;
    std::vector<float> queries_;
    std::vector<std::vector<float>> keys_;  ///< For each sequence, [position][kvHead][headSize], as stored.
    std::vector<std::vector<float>> values_;
    std::vector<std::int32_t> pageTable_;
    std::vector<std::int32_t> starts_;
    std::vector<std::int32_t> images_;
};

/// The NMSE of the worst row of `width` values, which is infinite if any value is not finite.
double worstRowError(const std::vector<float>& got, const std::vector<float>& wanted, int width);

}  // namespace headcheck::kernels
