#include "app/verdict/stages/linear_layers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/stages/refusal.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// A linear layer's share on one GPU.
struct Shard {
    std::string_view name;
    std::int64_t inputs = 0;
    std::int64_t outputs = 0;
};

/// The width with the same factors of 128 that the table was recorded for.
std::int64_t recordedWidth(std::int64_t width) {
    constexpr std::int64_t kBase = 4096;
    return kBase + std::max<std::int64_t>(std::gcd(width, 128), 8) % 128;
}

std::optional<Finding> checkInt4Kernel(const Deployment& deployment, const QuantizationSpec& quantization,
                                       const Shard& shard) {
    const DecisionTable* table = deployment.release->table("int4_kernels");
    if (table == nullptr || quantization.encoding != WeightEncoding::Int4 || quantization.method == "awq" ||
        quantization.method == "gptq") {
        return std::nullopt;  // AWQ and GPTQ fall back to kernels of their own.
    }
    Facts facts;
    facts.setNumber("capability", recordedCapability(deployment.gpu.capability)).set("dtype", deployment.dtype);
    facts.setNumber("group_size", quantization.groupSize > 0 ? quantization.groupSize : -1)
        .setTruth("zero_points", !quantization.symmetric);
    facts.setNumber("inputs", recordedWidth(shard.inputs)).setNumber("outputs", recordedWidth(shard.outputs));
    const std::vector<std::string> answers = table->answers(facts);
    if (std::ranges::find(answers, "accepts") != answers.end()) {
        return std::nullopt;
    }
    std::string error = fmt::format("{}", fmt::join(answers, " "));
    error = replaceAll(error, fmt::format("input_size_per_partition = {}", facts.get("inputs")),
                       fmt::format("input_size_per_partition = {}", shard.inputs));
    error = replaceAll(error, fmt::format("output_size_per_partition = {}", facts.get("outputs")),
                       fmt::format("output_size_per_partition = {}", shard.outputs));
    return blockerOf({"no-int4-kernel",
                      fmt::format("No 4-bit kernel takes the {}", shard.name),
                      fmt::format("On one GPU it has {} inputs and {} outputs in {}. The kernels of vLLM {} work in "
                                  "whole tiles, or need another GPU or dtype.",
                                  shard.inputs, shard.outputs, deployment.dtype, deployment.release->version),
                      {"model", "tensor-parallel-size"}},
                     Stage::Model, std::move(error));
}

std::optional<Finding> unevenSplit(const Deployment& deployment, std::string_view what, std::string error) {
    return blockerOf(
        {"weights-indivisible",
         fmt::format("{} cannot be split over {} GPUs", capitalised(std::string(what)), deployment.tensorParallel),
         "Tensor parallelism gives each GPU an equal share, in whole heads and whole blocks of scales.",
         {"tensor-parallel-size"}},
        Stage::Model, std::move(error));
}

std::optional<Finding> checkDivides(const Deployment& deployment, std::string_view what, std::int64_t size) {
    if (size % deployment.tensorParallel == 0) {
        return std::nullopt;
    }
    return unevenSplit(
        deployment, what,
        deployment.release->message("not_divisible", {std::to_string(size), std::to_string(deployment.tensorParallel)})
            .value_or("AssertionError"));
}

}  // namespace

std::optional<Finding> checkInputWeights(const Deployment& deployment, const ModelSpec& model) {
    constexpr std::int64_t kVocabularyStep = 64;
    if (model.layers.empty() || model.layers.back().heads % deployment.tensorParallel != 0) {
        return std::nullopt;  // The config stage has said so.
    }
    const std::int64_t heads =
        loose::integer(loose::member(loose::member(model.config(), "vision_config"), "num_heads")).value_or(0);
    const bool splitsTower = deployment.multimodal && deployment.arg("mm-encoder-tp-mode") != "data";
    const auto tower = splitsTower ? checkDivides(deployment, "the vision tower's heads", heads) : std::nullopt;
    return tower ? tower
                 : checkDivides(deployment, "the vocabulary",
                                (model.vocabulary + kVocabularyStep - 1) / kVocabularyStep * kVocabularyStep);
}

std::optional<Finding> checkAttentionWeights(const Deployment& deployment, const ModelSpec& model,
                                             const LayerSpec& layer) {
    const int gpus = deployment.tensorParallel;
    if (layer.type == AttentionType::Linear && model.linearAttention) {
        return checkDivides(deployment, "the recurrent layers' heads", model.linearAttention->keyHeads);
    }
    if (layer.type == AttentionType::Mla || layer.kvHeads == 0 || layer.heads % gpus != 0) {
        return std::nullopt;
    }
    if (std::max(layer.kvHeads, gpus) % std::min(layer.kvHeads, gpus) != 0) {
        return unevenSplit(deployment, fmt::format("the {} KV heads", layer.kvHeads), "AssertionError");
    }
    const std::int64_t queries = std::int64_t{layer.heads} / gpus * layer.headSize;
    const std::int64_t keys = std::int64_t{std::max(1, layer.kvHeads / gpus)} * layer.headSize;
    const auto first =
        checkInt4Kernel(deployment, model.quantization, {"QKV projection", model.hiddenSize, queries + 2 * keys});
    return first ? first
                 : checkInt4Kernel(deployment, model.quantization, {"output projection", queries, model.hiddenSize});
}

std::optional<Finding> checkMlpWeights(const Deployment& deployment, const ModelSpec& model, const LayerSpec& layer) {
    if (layer.intermediateSize == 0 || layer.heads % deployment.tensorParallel != 0) {
        return std::nullopt;
    }
    if (layer.intermediateSize % deployment.tensorParallel != 0) {
        return unevenSplit(deployment, "the MLP", "AssertionError");
    }
    const std::int64_t width = layer.intermediateSize / deployment.tensorParallel;
    const QuantizationSpec& quantization = model.quantization;
    if (quantization.blockRows > 0 && width % quantization.blockRows != 0) {
        if (auto error = deployment.release->message("fp8_block_outputs",
                                                     {std::to_string(width), std::to_string(quantization.blockRows)})) {
            return unevenSplit(deployment, "the MLP's blocks of FP8 scales", std::move(*error));
        }
    }
    const auto first =
        checkInt4Kernel(deployment, quantization, {"MLP's gate and up projections", model.hiddenSize, 2 * width});
    return first ? first
                 : checkInt4Kernel(deployment, quantization, {"MLP's down projection", width, model.hiddenSize});
}

}  // namespace headcheck
