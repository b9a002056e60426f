#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/support/json.h"

namespace headcheck {

enum class Task {
    Generate,        ///< Prefill, then decode or rounds with a drafter; then whatever `measure` asks for.
    Sweep,           ///< Step times at each of `sweepValues`.
    BenchSteps,      ///< The whole steps of docs/performance.md.
    BenchAttention,  ///< The attention shapes of docs/attention.md.
    ListModels,      ///< The checkpoints in the Hugging Face cache and in `searchFolders` of the engine's machine.
};

enum class WeightOrigin {
    None,        ///< No such model: for the drafter only.
    Demo,        ///< The small model that ships with Headcheck.
    Checkpoint,  ///< `location`: a folder, or a name in the Hugging Face cache, on the engine's machine.
    Synthetic,   ///< Random weights of the shapes and format that `config` gives.
    Automatic,   ///< The checkpoint if its weights are there, else synthetic ones.
};

struct ModelChoice {
    WeightOrigin origin = WeightOrigin::None;
    std::string location;
    Json config;  ///< A whole config.json. If null, that of `location` is read.

    bool operator==(const ModelChoice&) const = default;
};

/// Positions of the prompt that attend to each other as an image's tokens do.
struct ImageSpan {
    int start = 0;
    int length = 0;
};

/// The first of `tokenIds`, `text` and `length` that is given counts.
struct Prompt {
    std::vector<int> tokenIds;  ///< Used as they are; the run then stops at no token.
    std::string text;
    int length = 0;  ///< So many made-up tokens; the run then stops at no token.
    std::vector<ImageSpan> images;
};

struct Sampling {
    double temperature = 0;  ///< 0 is greedy.
    int topK = 0;            ///< 0 for all.
    double topP = 1;
    std::uint64_t seed = 0;
};

/// The card whose limits a run keeps to. Off while `name` is empty.
struct PretendedGpu {
    std::string name;
    int computeCapability = 0;  ///< 86 for 8.6.
    int sharedMemoryBytes = 0;  ///< For one block.
    std::int64_t memoryBytes = 0;

    bool operator==(const PretendedGpu&) const = default;
};

/// Each is done apart from the steps that are timed.
struct Measurements {
    bool errors = true;     ///< Each layer kind's attention against `reference`, on the run's own tensors.
    bool backends = false;  ///< Every backend's latency, error or refusal for each layer kind.
    bool profile = false;   ///< Time by layer and operation.
    bool limits = false;    ///< The device's bandwidth and arithmetic rate, and the step times that they allow.
};

enum class SweepAxis { Context, Batch, DraftLength };

enum class Slicing {
    WhenNeeded,  ///< Synthetic weights that do not fit are sliced; a checkpoint is refused.
    Never,
    Always,  ///< One layer of each kind; totals are extrapolated. Of another architecture, its attention alone.
};

enum class RankPlacement {
    Devices,    ///< One GPU for each rank.
    OneDevice,  ///< All ranks take turns on one device: right text, meaningless times.
    OneRank,    ///< One rank's share alone, without collectives: right times, meaningless text.
    Automatic,  ///< Devices if there are enough; else OneDevice for a checkpoint and OneRank for synthetic weights.
};

/// One attention call on one sequence in bf16. The queries are the last of the `keys` positions.
struct TimedShape {
    std::string name;
    int queries = 1;
    int keys = 1;
    int heads = 1;
    int kvHeads = 1;
    int headSize = 64;
    bool causal = true;
    int window = 0;  ///< The keys that a query sees, its own included; 0 for all.
};

struct RunRequest {
    std::string tag;  ///< A newer request replaces a waiting one of the same tag. Empty: replaces none.
    Task task = Task::Generate;

    ModelChoice target{.origin = WeightOrigin::Demo};
    ModelChoice drafter;
    int draftTokens = 0;             ///< 0: what the drafter was trained for.
    bool stockAssistant = false;     ///< A synthetic drafter without a config is Gemma-4's assistant, and not DFlash.
    std::vector<std::string> notes;  ///< Where the request departs from a set-up. They join the run's own.

    std::string device = "auto";  ///< auto, cpu, cuda or cuda:N.
    PretendedGpu asGpu;
    int ranks = 1;
    RankPlacement placement = RankPlacement::Automatic;
    Slicing slicing = Slicing::WhenNeeded;
    bool attentionOnly = false;  ///< Times just the attention layers, which any architecture allows.

    std::string attention = "auto";  ///< auto, portable, hopper, cudnn or reference.
    std::string drafterAttention;    ///< Empty: as `attention`.
    bool fp8Cache = false;
    bool cacheAsDeclared = false;  ///< FP8 also where the checkpoint asks for it, as with vLLM's `auto`.
    int prefillChunk = 0;          ///< Tokens in one pass; 0 for the default.

    std::vector<Prompt> prompts;  ///< Repeated in turn to fill `batch`. Empty: a default prompt.
    bool chat = true;             ///< Text prompts become a user's turn, where the tokenizer has a turn format.
    int batch = 0;                ///< 0: one sequence for each prompt.
    int newTokens = 0;            ///< 0: 64, or 8 for a slice on the CPU.
    Sampling sampling;
    int logprobs = 0;  ///< The most likely tokens to report for each new one.

    Measurements measure;
    double assumedAcceptance = 0;  ///< Mean accepted length for the speed-up with synthetic weights; 0 for none.

    SweepAxis sweepAxis = SweepAxis::Context;
    std::vector<int> sweepValues;  ///< Empty: a default range.

    std::vector<std::string> only;   ///< For a benchmark: the rows whose names contain one of these. Empty: all.
    std::vector<TimedShape> shapes;  ///< For BenchAttention, in place of its own: a row for each backend on each.
    std::vector<std::string> searchFolders;
};

}  // namespace headcheck
