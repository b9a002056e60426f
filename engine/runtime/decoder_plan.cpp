#include "engine/runtime/decoder_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/runtime/run_failure.h"
#include "kernels/numbers.h"

namespace headcheck {
namespace {

constexpr int kSlicedVocabularyFraction = 16;
constexpr int kSmallestSlicedVocabulary = 4096;

std::string whyLayerUnsupported(const LayerSpec& layer) {
    const RopeSpec& rope = layer.rope;
    if (layer.type != AttentionType::Full && layer.type != AttentionType::Sliding) {
        return fmt::format("it has {} layers", nameOf(layer.type));
    }
    if (layer.heads == 0 || layer.kvHeads == 0 || layer.heads % layer.kvHeads != 0) {
        return fmt::format("its {} query heads do not divide among {} KV heads", layer.heads, layer.kvHeads);
    }
    if (layer.headSize == 0 || layer.headSize % 8 != 0 || layer.headSize > 512) {
        return fmt::format("its head size, {}, is not a multiple of 8 up to 512", layer.headSize);
    }
    if (layer.intermediateSize == 0) {
        return "it has a layer without a dense MLP";
    }
    const bool wholeHead = rope.type == "default" || rope.type == "linear" || rope.type == "llama3";
    if (rope.type != "proportional" && (!wholeHead || rope.partialFactor != 1)) {
        return fmt::format("its RoPE is of the type {}, over {:g} of a head", rope.type, rope.partialFactor);
    }
    return {};
}

int shareOfSize(int size, int world, std::string_view what, const std::string& role) {
    if (size % world != 0) {
        throw RunFailure(ErrorKind::Refused,
                         fmt::format("The {}'s {} {} cannot be split over {} ranks.", role, size, what, world),
                         "Choose a tensor-parallel size that divides it.");
    }
    return size / world;
}

/// A layer without a cache reads that of the last of `owners` with its type and heads.
PlannedLayer planLayer(const DecoderPlan& plan, int index, const std::vector<PlannedLayer>& owners) {
    const LayerSpec& spec = plan.model.layers[index];
    const bool replicated = spec.kvHeads < plan.world && plan.world % std::max(spec.kvHeads, 1) == 0;
    PlannedLayer layer{.spec = spec,
                       .kind = fmt::format("{}.{}", plan.role, nameOf(spec.type)),
                       .index = index,
                       .cache = spec.kvSource >= 0 ? -1 : static_cast<int>(plan.layers.size()),
                       .heads = shareOfSize(spec.heads, plan.world, "attention heads", plan.role),
                       .kvHeads = replicated ? 1 : shareOfSize(spec.kvHeads, plan.world, "KV heads", plan.role),
                       .intermediateSize = shareOfSize(spec.intermediateSize, plan.world, "MLP columns", plan.role)};
    for (int earlier = 0; spec.kvSource >= 0 && earlier < std::ssize(owners); ++earlier) {
        const LayerSpec& source = owners[earlier].spec;
        if (source.ownsCache() && source.type == spec.type && source.headSize == spec.headSize &&
            source.kvHeads == spec.kvHeads) {
            layer.cache = earlier;
        }
    }
    if (layer.cache < 0) {
        throw RunFailure(ErrorKind::BadCheckpoint,
                         fmt::format("Layer {} shares the cache of a layer with other heads.", index));
    }
    return layer;
}

bool costsTheSame(const LayerSpec& one, const LayerSpec& other) {
    return one.type == other.type && one.heads == other.heads && one.kvHeads == other.kvHeads &&
           one.headSize == other.headSize && one.ownsCache() == other.ownsCache() &&
           one.intermediateSize == other.intermediateSize && one.hasExperts == other.hasExperts;
}

DecoderPlan planDecoder(const ModelSpec& model, const std::string& role, int world, bool sliced,
                        const DecoderPlan* cacheOwner) {
    DecoderPlan plan{.model = model, .role = role, .world = world, .sliced = sliced};
    plan.expertSize = shareOfSize(model.experts.intermediateSize, world, "expert columns", role);
    for (int index = 0; index < std::ssize(model.layers); ++index) {
        const auto twin = std::ranges::find_if(
            plan.layers, [&](const PlannedLayer& layer) { return costsTheSame(layer.spec, model.layers[index]); });
        if (sliced && twin != plan.layers.end()) {
            ++twin->standsFor;
        } else {
            plan.layers.push_back(planLayer(plan, index, cacheOwner != nullptr ? cacheOwner->layers : plan.layers));
        }
    }
    std::set<AttentionType> seen;
    for (auto place = std::ssize(plan.layers); place-- > 0;) {
        plan.layers[place].lastOfKind = seen.insert(plan.layers[place].spec.type).second;
    }
    return plan;
}

}  // namespace

std::string whyUnsupported(const ModelSpec& model) {
    if (model.drafter && model.drafter->algorithm != "dflash" && model.drafter->format != DrafterFormat::Assistant) {
        return fmt::format("it is a drafter of the kind {}, and the engine runs DFlash and Gemma-4's assistant",
                           model.drafter->algorithm);
    }
    if (model.family == Family::Other) {
        return fmt::format("its architecture is {}, and the engine runs Gemma-4, Llama and Qwen3",
                           model.architectures.empty() ? "'" + model.modelType + "'" : model.architectures.front());
    }
    if (model.layers.empty() || model.hiddenSize == 0 || model.vocabulary == 0) {
        return "its config gives no layers, hidden size or vocabulary";
    }
    if (model.quantization.encoding == WeightEncoding::Other) {
        return fmt::format("its weights are {}-bit {}", model.quantization.bits, model.quantization.method);
    }
    if (model.hasBiases) {
        return "its linear layers have biases";
    }
    if (model.activation != "silu" && model.activation != "gelu_pytorch_tanh") {
        return fmt::format("its activation is {}", model.activation);
    }
    if (model.imageAttention == ImageAttention::Everywhere) {
        return "its attention is not causal";
    }
    if (model.experts.count > 0 && (model.experts.active == 0 || model.experts.intermediateSize == 0)) {
        return "its config does not say how many experts are active, or how wide they are";
    }
    for (const LayerSpec& layer : model.layers) {
        if (std::string reason = whyLayerUnsupported(layer); !reason.empty()) {
            return reason;
        }
    }
    return {};
}

DecoderPlan planTarget(const ModelSpec& model, int world, bool sliced) {
    return planDecoder(model, "target", world, sliced, nullptr);
}

DecoderPlan planDrafter(const ModelSpec& model, const DecoderPlan& target) {
    if (model.drafter->format != DrafterFormat::Assistant) {
        return planDecoder(model, "drafter", target.world, target.sliced, nullptr);
    }
    ModelSpec withoutCache = model;
    for (LayerSpec& layer : withoutCache.layers) {
        layer.kvSource = 0;
    }
    return planDecoder(withoutCache, "drafter", target.world, target.sliced, &target);
}

VocabularyShare DecoderPlan::shareOf(int vocabulary) const {
    if (model.drafter && model.drafter->clusters > 0) {
        return {.rows = vocabulary};  // A cluster's tokens lie all over the vocabulary.
    }
    const bool sharded = world > 1 && vocabulary % world == 0;
    const int rows = sharded ? vocabulary / world : vocabulary;
    const int fraction =
        sliced && rows >= kSmallestSlicedVocabulary * kSlicedVocabularyFraction ? kSlicedVocabularyFraction : 1;
    return {.rows = rows / fraction, .sharded = sharded, .standsFor = fraction};
}

float DecoderPlan::embeddingScale() const {
    return isGemma() ? roundedRoot(model, model.hiddenSize) : 1;
}

float roundedRoot(const ModelSpec& model, int size) {
    const float root = std::sqrt(static_cast<float>(size));
    return model.dtype == "bfloat16" ? kernels::fromBf16(kernels::toBf16(root)) : root;
}

}  // namespace headcheck
