#pragma once

// What a device can run. Tensors of numbers are F32 or Bf16 unless a type is named; "activations" have the device's
// activation type. Norm weights are F32. Lists of tokens, positions and lengths are contiguous I32 in device memory,
// so one captured graph serves every step. On CUDA, widths and strides of activations are multiples of 8.

#include <array>
#include <cstdint>
#include <variant>

#include "kernels/attention.h"
#include "kernels/tensor.h"
#include "kernels/weight.h"

namespace headcheck::kernels {

/// Uniform random numbers, the same on every device; a constant if `low` equals `high`.
struct Fill {
    Tensor target;  ///< Any type.
    float low = 0;
    float high = 0;
    uint64_t seed = 0;
    bool rawBits = false;  ///< Fills an I32 target with random bits instead.
};

/// target[r] = source[indices[r] - firstIndex] * scale, or zeros if there is no such row. It is the embedding, the
/// choice of rows for the head and, without `indices`, a strided and converting copy.
struct Gather {
    Tensor source;  ///< Any type, as is the target.
    Tensor indices;
    Tensor target;
    float scale = 1;
    int firstIndex = 0;         ///< Of a shard of the vocabulary.
    bool accumulate = false;    ///< Adds to the target.
    bool skipsMissing = false;  ///< Where there is no such row, the target stays as it is.
};

enum class Activation { None, GeluTanh, Silu };

/// output = cap(activation(input * weight^T * scale) * up * multiplier), with cap(z) = softCap * tanh(z / softCap).
struct Product {
    Tensor input;  ///< Activations.
    const Weight* weight = nullptr;
    Tensor output;  ///< Activations, or F32 as for logits.
    Activation activation = Activation::None;
    bool gated = false;  ///< The first half of the weight's rows is the gate and the second half is `up`.
    Tensor multiplier;   ///< Optional, shaped like the output.
    float scale = 1;
    float softCap = 0;  ///< 0 for none.
};

/// output = R(stream) * weight * scale, where R(x) = x / sqrt(mean(x^2) + epsilon).
struct NormOutput {
    Tensor weight;  ///< Optional.
    Tensor output;
    float scale = 1;
};

/// All that lies between two products of a residual stream, row by row. Every tensor is optional:
///
///     sum = R(branch) * firstNorm + R(second) * secondNorm, if there is a second branch; or else branch
///     stream = (residual + R(sum) * postNorm) * scalar, with the plain sum if there is no postNorm
///     residual = copy = stream, and each of `norms` is written
struct AddNorm {
    Tensor residual;  ///< F32.
    Tensor branch;
    Tensor postNorm;
    float scalar = 1;
    std::array<NormOutput, 3> norms;
    Tensor copy;
    Tensor second;
    Tensor firstNorm;
    Tensor secondNorm;
    float epsilon = 1e-6F;
};

/// Prepares attention, head by head: q = RoPE(R(q) * queryNorm) in place, and into the paged cache
/// K = RoPE(R(k) * keyNorm) and V = R(v). RoPE turns the pair (i, i + headSize / 2) by position * frequencies[i].
struct RotateAndCache {
    Tensor queries;  ///< Activations, [rows, heads * headSize]; optional.
    Tensor keys;     ///< Optional, and left unchanged, so `values` may be the same tensor.
    Tensor values;
    int headSize = 0;  ///< A multiple of 8, up to 512.
    Tensor queryNorm;  ///< Without one there is no R either; likewise `keyNorm`.
    Tensor keyNorm;
    bool normalizeValues = false;
    float epsilon = 1e-6F;
    Tensor frequencies;  ///< F32, headSize / 2 of them.
    Tensor positions;    ///< One for each row.
    int rowsPerSequence = 1;
    Tensor sequences;  ///< For a ragged batch, in place of `rowsPerSequence`: each row's sequence.
    KvLayout cache;
    const int32_t* pageTable = nullptr;  ///< As in AttentionTensors, like the four below.
    void* keyPool = nullptr;
    void* valuePool = nullptr;
    CacheScales keyScales;
    CacheScales valueScales;

    HEADCHECK_ANYWHERE const int32_t* pagesOfRow(int row) const {
        const int64_t sequence = sequences ? sequences.row<int32_t>()[row] : row / rowsPerSequence;
        return pageTable + sequence * cache.pagesPerSequence;
    }
};

/// The router and its gated experts: a softmax over the `topK` best, times `expertScales`, weighs their outputs.
struct Experts {
    Tensor routerInput;              ///< Activations, as are the input and the output.
    const Weight* router = nullptr;  ///< [experts, width].
    Tensor expertScales;             ///< F32, optional.
    int topK = 0;
    Tensor input;
    const Weight* gateUp = nullptr;  ///< For each expert, the gate's rows and then up's.
    const Weight* down = nullptr;
    Activation activation = Activation::GeluTanh;
    Tensor output;
};

/// A head that scores only the tokens of each row's best clusters: logits[r][t] = input[r] * weight[t] for those, and
/// -infinity for all others.
struct ClusteredHead {
    Tensor input;          ///< Activations.
    Tensor weight;         ///< Bf16, a row for each token.
    Tensor clusterScores;  ///< F32, [rows, clusters].
    int chosenClusters = 0;
    Tensor tokensByCluster;  ///< Every token once: those of the first cluster, of the second, and so on.
    Tensor logits;           ///< F32.
};

/// Sets these columns of every row to -infinity. Those that the logits lack are passed over.
struct Suppress {
    Tensor logits;  ///< F32.
    Tensor columns;
};

struct Sampling {
    float temperature = 0;  ///< 0 takes the best token, the first of equals.
    int topK = 0;           ///< 0 for all.
    float topP = 1;
    uint64_t seed = 0;
};

/// Picks a token for each row of logits, or -1 if the row holds NaN or +infinity. Sampling takes the best logit after
/// adding Gumbel noise that depends only on the seed, the sequence, the position and the token. So a target that
/// samples each row of a draft block, followed by `Accept`, writes the very text that it would write alone; and a
/// drafter that samples with the same noise tends to agree with it.
struct Sample {
    Tensor logits;  ///< F32.
    Sampling sampling;
    Tensor positions;        ///< One for each row; not needed at temperature 0.
    int positionOffset = 0;  ///< Added to them. A DFlash row predicts its own position, so its drafter passes -1.
    int rowsPerSequence = 1;
    int firstSequence = 0;
    Tensor tokenOfColumn;  ///< Optional: a reduced vocabulary's token ids.
    Tensor tokens;
};

/// output[r][i] = log_softmax(logits[r])[tokens[r][i]], or the whole row without `tokens`, which may be in place.
struct LogProbabilities {
    Tensor logits;  ///< F32, as is the output.
    Tensor tokens;
    Tensor output;
};

/// Lays out a step in which every sequence has the same number of rows. Each output is optional.
struct BeginStep {
    Tensor lengths;  ///< For each sequence, the tokens in its cache.
    Tensor anchors;  ///< For each sequence, its latest token, which is not in the cache yet.
    int rowsPerSequence = 1;
    int fillToken = -1;      ///< For the rows after the anchor; if negative, they stay as they are.
    Tensor tokens;           ///< Out, for each row.
    Tensor positions;        ///< Out, for each row: length, length + 1, ...
    Tensor ends;             ///< Out, for each sequence: length + rowsPerSequence.
    int positionOffset = 0;  ///< Added to the positions and the ends.
};

/// Ends such a step. Drafts are accepted while each equals the token sampled from the row before it; they and one more
/// sampled token are emitted. With one row a sequence this is plain decoding.
struct Accept {
    Tensor tokens;    ///< For each row, the step's input: the anchor, then the drafts.
    Tensor sampled;   ///< For each row.
    Tensor lengths;   ///< Advanced by the number of tokens emitted.
    Tensor anchors;   ///< Set to the last token emitted.
    Tensor limits;    ///< Optional: lengths stop here, so a finished sequence idles in its batch.
    Tensor history;   ///< Optional, [sequences, capacity]: each emitted token, at its position.
    Tensor accepted;  ///< Optional, for each sequence: the drafts that matched, whatever the limit.
    Tensor lastRows;  ///< Optional, for each sequence: the row that gave its new anchor, or -1 if it has none.
};

using Operation = std::variant<Fill, Gather, Product, AddNorm, RotateAndCache, Experts, ClusteredHead, Suppress, Sample,
                               LogProbabilities, BeginStep, Accept>;

/// Throws std::invalid_argument unless the types and shapes agree.
void validate(const Operation& operation);

}  // namespace headcheck::kernels
