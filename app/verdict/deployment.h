#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/catalog/gpu.h"
#include "app/catalog/release.h"
#include "app/verdict/finding.h"
#include "app/verdict/layer_kind.h"
#include "engine/support/json.h"

namespace headcheck {

class Catalog;
struct Model;
struct PastedLog;
struct Setup;

enum class Runner : std::uint8_t { V1, V2 };

struct Speculation {
    std::string method;                    ///< As vLLM settles it: "dflash", "mtp", "eagle3", "ngram", "draft_model".
    std::shared_ptr<const Model> drafter;  ///< Null for n-gram, and for MTP layers in the target's own checkpoint.
    int tokens = 0;                        ///< Drafted in a round; 0 if nothing says how many.
    bool parallel = false;                 ///< All of them in one pass.
    int tensorParallel = 1;
    std::string backend;  ///< The drafter's own, if the operator named one.
    Json config;          ///< --speculative-config, or what vLLM makes of a drafter given as the model.
};

/// A set-up with every name resolved and every default filled in as its release would.
struct Deployment {
    std::shared_ptr<const Release> release;
    std::shared_ptr<const Model> model;  ///< Never null.
    std::optional<Speculation> speculation;
    Gpu gpu;
    int gpus = 1;

    std::string modelName;       ///< As written.
    std::string drafterName;     ///< As written; empty for none.
    std::string version;         ///< As written, or as assumed.
    std::string transformers;    ///< Its version: as given, or else the one that the release was recorded with.
    bool addsDeepGemm = false;   ///< An image, or a package beside vLLM's wheel, brings it.
    Json args = Json::object();  ///< Only what the operator set, typed, under vLLM's long flag names.
    std::map<std::string, std::string> environment;

    int tensorParallel = 1;
    std::string dtype;            ///< "bfloat16", "float16" or "float32".
    std::string kvCacheDtype;     ///< The flag's value, or the checkpoint's own; "auto" is `dtype`.
    std::string quantization;     ///< vLLM's name for the method; empty for none.
    std::string backend;          ///< The one that the operator forced, in capitals; empty for none.
    std::string modelBackend;     ///< The one that vLLM sets for this model when none is forced.
    int flashAttnVersion = 0;     ///< The one that the operator, the model or the cache type asks for; 0 for none.
    bool imageAttention = false;  ///< vLLM lets the target's image tokens see each other in both directions.
    bool offline = false;         ///< Python's LLM(...), which has other defaults than the server.
    Runner runner = Runner::V1;

    std::int64_t maxModelLen = 0;
    std::int64_t derivedMaxModelLen = 0;  ///< The longest that the model's config allows.
    bool fitMaxModelLen = false;          ///< `--max-model-len auto`: as long as the cache allows.
    int maxNumSeqs = 0;
    std::int64_t maxNumBatchedTokens = 0;
    std::optional<int> blockSize;  ///< Only if the operator set it.
    double gpuMemoryUtilization = 0;
    std::optional<std::int64_t> kvCacheMemoryBytes;

    bool enforceEager = false;
    bool prefixCaching = true;
    bool chunkedPrefill = true;
    bool asyncScheduling = true;
    bool hybridKvCacheManager = true;
    bool multimodal = false;  ///< vLLM's class for the model has towers.
    /// The inputs that stay on, of "image", "video" and "audio". None means text only.
    std::vector<std::string> modalities;

    /// The target's kinds in the order of their first layers, then the drafter's.
    std::vector<LayerKind> layerKinds;

    /// What reading and resolving met: the paste's problems, the parser's errors, and what was assumed.
    std::vector<Finding> findings;

    /// Null unless resolveWithLog() found a log in the paste.
    std::shared_ptr<const PastedLog> log;

    /// For a development build: the same set-up on the recorded release on its other side.
    std::shared_ptr<const Deployment> neighbour;

    /// What the operator gave a flag, or a key in its JSON object; null if nothing.
    const Json& arg(std::string_view flag) const;
    const Json& arg(std::string_view flag, std::string_view key) const;
    /// A variable's value, or "".
    std::string_view variable(const std::string& name) const;
};

/// GoOn gives a model of Likeness::Missing, with which only the flags are judged.
enum class IfModelUnknown : std::uint8_t { Throw, GoOn };

/// Throws InputError for a GPU or a version that cannot be made out, and ModelNotFound.
Deployment resolve(const Setup& setup, const Catalog& catalog, IfModelUnknown ifUnknown = IfModelUnknown::Throw);

}  // namespace headcheck
