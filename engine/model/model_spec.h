#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"

namespace headcheck {

inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxHeads = 4096;
inline constexpr int kMaxHeadSize = 8192;
inline constexpr int kMaxExperts = 16384;
inline constexpr int kMaxWidth = 1 << 20;  ///< Hidden and intermediate sizes.
inline constexpr int kMaxVocabulary = 1 << 24;

/// Linear stands for every layer with a recurrent state in place of a KV cache (gated delta net, Mamba); None for a
/// layer with neither.
enum class AttentionType { Full, Sliding, Mla, Linear, None };

/// "full", "sliding", "mla", "linear" or "none".
std::string_view nameOf(AttentionType type);

struct RopeSpec {
    std::string type = "default";  ///< As in the config: default, proportional, linear, llama3, yarn, longrope...
    double theta = 10000;
    double partialFactor = 1;  ///< The share of a head that rotates.
    double factor = 1;
    double lowFrequencyFactor = 1;
    double highFrequencyFactor = 4;
    std::int64_t originalMaxPositions = 0;

    bool operator==(const RopeSpec&) const = default;
};

struct LayerSpec {
    AttentionType type = AttentionType::Full;
    int heads = 0;
    int kvHeads = 0;   ///< 1 for MLA.
    int headSize = 0;  ///< For MLA, the cached width: latent rank plus rotary part.
    int window = 0;    ///< Keys that a query sees, itself included; 0 for all.
    bool causal = true;
    bool keysAreValues = false;  ///< There is no v_proj: V is the normed output of k_proj.
    int kvSource = -1;           ///< The layer whose cache this one reads; -1 if it has its own.
    int intermediateSize = 0;    ///< Of the dense MLP; 0 if there is none.
    bool hasExperts = false;
    double scale = 1;  ///< Of the attention scores.
    RopeSpec rope;

    bool ownsCache() const { return kvSource < 0 && type != AttentionType::Linear && type != AttentionType::None; }
};

/// The layers of one attention type. `shape` is the first of them.
struct LayerGroup {
    LayerSpec shape;
    std::vector<int> layers;
    int cacheOwners = 0;  ///< How many of them have a KV cache of their own.

    std::string_view name() const { return nameOf(shape.type); }
};

struct ExpertSpec {
    int count = 0;
    int active = 0;
    int intermediateSize = 0;
    int sharedIntermediateSize = 0;  ///< Of all the shared experts together.
};

struct MlaSpec {
    int kvRank = 0;
    int queryRank = 0;
    int plainHeadSize = 0;
    int rotaryHeadSize = 0;
    int valueHeadSize = 0;
    int indexTopK = 0;  ///< Above 0 for sparse attention.
};

struct LinearAttentionSpec {
    int keyHeads = 0;
    int valueHeads = 0;
    int keyHeadSize = 0;
    int valueHeadSize = 0;
    int convolutionWidth = 0;
};

/// How the linear layers are stored. Other is a method that the engine does not run (mxfp4, int8, bitsandbytes...).
enum class WeightEncoding { Plain, Fp8, Int4, Nvfp4, Other };

struct QuantizationSpec {
    WeightEncoding encoding = WeightEncoding::Plain;
    std::string method;  ///< quant_method in lower case; empty if not quantized.
    std::string format;  ///< format, packing_format, checkpoint_format or quant_algo, whichever the method has.
    int bits = 16;
    int groupSize = 0;  ///< Inputs that share a scale; 0 for a whole row.
    int blockRows = 0;  ///< Outputs that share a scale, for FP8 by blocks; else 0.
    bool symmetric = true;
    int activationBits = 16;
    bool fp8KvCache = false;           ///< The checkpoint asks for one.
    std::vector<std::string> ignored;  ///< Modules left unquantized: names, globs, or "re:" and a pattern.
};

enum class DrafterFormat { ZLab, Speculators, Assistant };

/// What a drafter's config says beyond the shape of its layers.
struct DrafterSpec {
    DrafterFormat format = DrafterFormat::ZLab;
    std::string algorithm;  ///< dflash, dspark, eagle3, mtp...
    std::vector<int> taps;  ///< Target layers whose *input* is read: 0 is the embedding. z-lab's ids plus one.
    int maskToken = -1;
    int blockSize = 0;          ///< Rows that it was trained on, the anchor included.
    int speculativeTokens = 0;  ///< The draft length that the config proposes; 0 if it names none.
    int draftVocabulary = 0;    ///< Equals the vocabulary unless that is reduced.
    int targetHiddenSize = 0;
    bool sampleFromAnchor = false;
    std::optional<double> embeddingScale;
    double outputMultiplier = 1;
    int clusters = 0;        ///< Of an assistant's centroid head; 0 if its head scores every token.
    int chosenClusters = 0;  ///< Those whose tokens it scores.
    std::string verifier;    ///< The model that it was made for, if the config says.
};

/// The decoders that the engine can run.
enum class Family { Gemma4, Llama, Qwen3, Other };

enum class ImageAttention { Causal, Blocks, Everywhere };

/// The figures of a config.json. Any architecture is read; a figure that the config lacks is 0.
struct ModelSpec {
    Family family = Family::Other;
    std::vector<std::string> architectures;
    std::string modelType;
    std::string textModelType;
    std::string dtype;  ///< "bfloat16", "float16", "float32", or empty.
    bool multimodal = false;

    int hiddenSize = 0;
    int vocabulary = 0;
    std::int64_t maxPositions = 0;
    std::vector<LayerSpec> layers;
    std::string activation;
    double normEpsilon = 1e-6;
    bool tiedEmbeddings = false;
    bool hasBiases = false;
    bool hasSinks = false;
    double logitSoftCap = 0;
    double attentionSoftCap = 0;
    ImageAttention imageAttention = ImageAttention::Causal;
    int perLayerInputSize = 0;
    int perLayerVocabulary = 0;
    int predictionLayers = 0;  ///< Multi-token prediction layers shipped with the model.
    std::vector<int> stopTokens;
    std::vector<int> suppressedTokens;  ///< From generation_config.json, which only the engine reads.

    ExpertSpec experts;
    std::optional<MlaSpec> mla;
    std::optional<LinearAttentionSpec> linearAttention;
    QuantizationSpec quantization;
    std::optional<DrafterSpec> drafter;

    /// The whole file, shared so that a ModelSpec is cheap to copy.
    std::shared_ptr<const Json> rawConfig = std::make_shared<const Json>(Json::object());

    const Json& config() const { return *rawConfig; }

    /// The part that describes the decoder: text_config, transformer_layer_config or the whole.
    const Json& textConfig() const;

    /// One for each attention type, in order of first appearance.
    std::vector<LayerGroup> layerKinds() const;
};

/// Throws InputError, naming `source` and the key, for a value of the wrong type or past the limits above.
ModelSpec readModelSpec(const Json& config, std::string_view source = "config.json");

/// config.json of a folder, with hf_quant_config.json as its quantization_config where it has none.
Json readModelConfig(const std::filesystem::path& folder);

}  // namespace headcheck
