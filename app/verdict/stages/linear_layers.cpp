#include "app/verdict/stages/linear_layers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "app/verdict/backend_facts.h"
#include "app/verdict/loose_json.h"
#include "app/verdict/memory/weight_storage.h"
#include "app/verdict/stages/refusal.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// A linear layer's share on one GPU.
struct Shard {
    std::string_view name;
    WeightRole role = WeightRole::Attention;
    std::int64_t inputs = 0;
    std::int64_t outputs = 0;
};

/// The width with the same factors of 128 that the table was recorded for.
std::int64_t recordedWidth(std::int64_t width) {
    constexpr std::int64_t kBase = 4096;
    return kBase + std::max<std::int64_t>(std::gcd(width, 128), 8) % 128;
}

/// A checkpoint may leave whole kinds of matrices in 16 bits.
bool isQuantized(const ModelSpec& model, WeightRole role) {
    const WeightStorage storage(model, "", 2);
    return std::ranges::any_of(std::views::iota(0, static_cast<int>(model.layers.size())),
                               [&](int layer) { return storage.of(role, layer) < storage.plain(); });
}

std::optional<Finding> checkInt4Kernel(const Deployment& deployment, const ModelSpec& model, const Shard& shard) {
    const QuantizationSpec& quantization = model.quantization;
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
    if (table->gives("accepts", facts) || !isQuantized(model, shard.role)) {
        return std::nullopt;
    }
    std::string error = fmt::format("{}", fmt::join(table->answers(facts), " "));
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

/// The error if an expert's share of `width` would cut through weights that have one scale.
std::optional<std::string> expertScalesError(const Release& release, const ModelSpec& model, std::int64_t width) {
    constexpr std::int64_t kSmallestGroup = 32;  // Where vLLM copies scales to smaller groups, it goes down to this.
    const QuantizationSpec& quantization = model.quantization;
    const std::int64_t group = quantization.blockRows > 0 ? quantization.blockRows : quantization.groupSize;
    if (group <= 0 || width % group == 0) {
        return std::nullopt;
    }
    const bool divisible = std::gcd(group, std::gcd(width, model.hiddenSize)) >= kSmallestGroup;
    const std::vector figures{std::to_string(width), std::to_string(group)};
    if (quantization.blockRows > 0) {
        const bool refines = divisible && quantization.method == "fp8" && release.has("expert_fp8_blocks_refined");
        return refines ? std::nullopt : release.message("expert_fp8_blocks", figures);
    }
    if (quantization.encoding != WeightEncoding::Int4) {
        return std::nullopt;
    }
    if (quantization.method == "compressed-tensors") {
        return release.message("expert_int4_groups", figures);
    }
    return divisible ? std::nullopt : std::optional<std::string>("AssertionError");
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
    const auto first = checkInt4Kernel(deployment, model,
                                       {"QKV projection", WeightRole::Attention, model.hiddenSize, queries + 2 * keys});
    return first ? first
                 : checkInt4Kernel(deployment, model,
                                   {"output projection", WeightRole::Attention, queries, model.hiddenSize});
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
    if (quantization.blockRows > 0 && width % quantization.blockRows != 0 && isQuantized(model, WeightRole::Mlp)) {
        if (auto error = deployment.release->message("fp8_block_outputs",
                                                     {std::to_string(width), std::to_string(quantization.blockRows)})) {
            return unevenSplit(deployment, "the MLP's blocks of FP8 scales", std::move(*error));
        }
    }
    const auto first = checkInt4Kernel(deployment, model,
                                       {"MLP's gate and up projections", WeightRole::Mlp, model.hiddenSize, 2 * width});
    return first ? first
                 : checkInt4Kernel(deployment, model,
                                   {"MLP's down projection", WeightRole::Mlp, width, model.hiddenSize});
}

std::optional<Finding> checkExpertWeights(const Deployment& deployment, const ModelSpec& model,
                                          const LayerSpec& layer) {
    const int gpus = deployment.arg("enable-expert-parallel") == true ? 1 : deployment.tensorParallel;
    if (!layer.hasExperts || layer.heads % deployment.tensorParallel != 0) {
        return std::nullopt;
    }
    if (model.experts.intermediateSize % gpus != 0) {
        return unevenSplit(deployment, "the experts", "AssertionError");
    }
    const Release& release = *deployment.release;
    if (deployment.arg("moe-backend") == "cutlass" && model.family == Family::Gemma4 &&
        model.quantization.encoding == WeightEncoding::Nvfp4 && release.has("gemma4_experts_use_gelu_tanh") &&
        release.has("cutlass_experts_lack_gelu_tanh")) {
        return blockerOf({"expert-kernel-refused",
                          "The CUTLASS kernel lacks the experts' activation",
                          "Gemma-4's experts use GELU with tanh, which that kernel has only in later releases.",
                          {"moe-backend"}},
                         Stage::Model,
                         "ValueError: NvFp4 MoE backend 'VLLM_CUTLASS' does not support the deployment configuration "
                         "since kernel does not support MoEActivation.GELU_TANH activation.");
    }
    const std::int64_t width = model.experts.intermediateSize / gpus;
    std::optional<std::string> error = expertScalesError(release, model, width);
    if (!error || !isQuantized(model, WeightRole::Experts)) {
        return std::nullopt;
    }
    return blockerOf({"expert-scales-cut",
                      "The experts' scales do not divide over the GPUs",
                      fmt::format("On one GPU an expert is {} wide, which cuts through weights that share a scale. "
                                  "Fewer GPUs, or --enable-expert-parallel, keep them whole.",
                                  width),
                      {"tensor-parallel-size", "enable-expert-parallel", "model"}},
                     Stage::Model, std::move(*error));
}

}  // namespace headcheck
