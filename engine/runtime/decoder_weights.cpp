#include "engine/runtime/decoder_weights.h"

#include <fmt/format.h>

#include "engine/runtime/rope.h"

namespace headcheck {
namespace {

Share rankShare(int rank, int size) {
    return {std::int64_t{rank} * size, size};
}

std::string layerName(const PlannedLayer& layer) {
    return fmt::format("layers.{}", layer.index);
}

/// Where there are fewer KV heads than ranks, neighbouring ranks hold the same head.
std::int64_t firstKvHead(const DecoderPlan& plan, const LayerSpec& spec, int rank) {
    return std::int64_t{rank} * spec.kvHeads / plan.world;
}

void loadAttention(LayerWeights& weights, const DecoderPlan& plan, const PlannedLayer& layer, int rank,
                   WeightLoader& loader) {
    const LayerSpec& spec = layer.spec;
    const std::string prefix = layerName(layer) + ".self_attn.";
    const int hidden = plan.model.hiddenSize;
    const int queries = spec.heads * spec.headSize;
    const Share share = rankShare(rank, layer.queryWidth());

    std::vector<MatrixPart> parts = spec.ownsCache() ? keyValueParts(plan, layer, rank) : std::vector<MatrixPart>{};
    parts.insert(parts.begin(), {.module = prefix + "q_proj", .rows = queries, .columns = hidden, .rowShare = share});
    weights.qkv = loader.matrix(parts);
    weights.output =
        loader.matrix({{.module = prefix + "o_proj", .rows = hidden, .columns = queries, .columnShare = share}});
    if (plan.model.family != Family::Llama) {
        weights.queryNorm = loader.vector(prefix + "q_norm.weight", spec.headSize);
        if (spec.ownsCache()) {
            weights.keyNorm = loader.vector(prefix + "k_norm.weight", spec.headSize);
        }
    }
    weights.frequencies = loader.constants(ropeFrequencies(spec.rope, spec.headSize));
    const auto cacheScales = [&](char side) {
        const std::vector<float> all = loader.source().cacheScales(layerName(layer), side, spec.kvHeads);
        const auto own = all.begin() + (all.empty() ? 0 : firstKvHead(plan, spec, rank));
        return loader.constants({own, own + (all.empty() ? 0 : layer.kvHeads)});
    };
    if (spec.ownsCache()) {
        weights.keyScales = cacheScales('k');
        weights.valueScales = cacheScales('v');
    }
}

void loadMlp(LayerWeights& weights, const DecoderPlan& plan, const PlannedLayer& layer, int rank,
             WeightLoader& loader) {
    const std::string prefix = layerName(layer) + ".mlp.";
    const int hidden = plan.model.hiddenSize;
    const int wide = layer.spec.intermediateSize;
    const Share share = rankShare(rank, layer.intermediateSize);
    weights.gateUp =
        loader.matrix({{.module = prefix + "gate_proj", .rows = wide, .columns = hidden, .rowShare = share},
                       {.module = prefix + "up_proj", .rows = wide, .columns = hidden, .rowShare = share}});
    weights.down =
        loader.matrix({{.module = prefix + "down_proj", .rows = hidden, .columns = wide, .columnShare = share}});
}

RoutedExperts loadRoutedExperts(const DecoderPlan& plan, const PlannedLayer& layer, int rank, WeightLoader& loader) {
    const std::string name = layerName(layer);
    const int hidden = plan.model.hiddenSize;
    const ExpertSpec& experts = plan.model.experts;
    return {.routerNorm = loader.vector(name + ".router.scale", hidden),
            .router = loader.matrix({{.module = name + ".router.proj", .rows = experts.count, .columns = hidden}}),
            .expertScales = loader.vector(name + ".router.per_expert_scale", experts.count),
            .inputNorm = loader.vector(name + ".pre_feedforward_layernorm_2.weight", hidden),
            .matrices = loader.experts(
                {name, experts.count, hidden, experts.intermediateSize, rankShare(rank, plan.expertSize)}),
            .denseOutputNorm = loader.vector(name + ".post_feedforward_layernorm_1.weight", hidden),
            .outputNorm = loader.vector(name + ".post_feedforward_layernorm_2.weight", hidden)};
}

LayerWeights loadLayer(const DecoderPlan& plan, const PlannedLayer& layer, int rank, WeightLoader& loader) {
    const std::string name = layerName(layer);
    const int hidden = plan.model.hiddenSize;
    const auto norm = [&](std::string_view module) {
        return loader.vector(fmt::format("{}.{}.weight", name, module), hidden);
    };

    LayerWeights weights;
    weights.inputNorm = norm("input_layernorm");
    loadAttention(weights, plan, layer, rank, loader);
    loadMlp(weights, plan, layer, rank, loader);
    if (!plan.isGemma()) {
        weights.mlpInputNorm = norm("post_attention_layernorm");
        return weights;
    }
    weights.attentionOutputNorm = norm("post_attention_layernorm");
    weights.mlpInputNorm = norm("pre_feedforward_layernorm");
    weights.mlpOutputNorm = norm("post_feedforward_layernorm");
    weights.scalar = loader.scalar(name + ".layer_scalar");
    if (layer.spec.hasExperts) {
        weights.experts = loadRoutedExperts(plan, layer, rank, loader);
    }
    if (const int width = plan.model.perLayerInputSize; width > 0) {
        weights.perLayerGate =
            loader.matrix({{.module = name + ".per_layer_input_gate", .rows = width, .columns = hidden}});
        weights.perLayerProjection =
            loader.matrix({{.module = name + ".per_layer_projection", .rows = hidden, .columns = width}});
        weights.perLayerOutputNorm = norm("post_per_layer_input_norm");
    }
    return weights;
}

}  // namespace

MatrixPart vocabularyPart(const DecoderPlan& plan, int rank, const std::string& module, int vocabulary, int width) {
    const VocabularyShare share = plan.shareOf(vocabulary);
    return {
        .module = module, .rows = vocabulary, .columns = width, .rowShare = Share{share.firstRow(rank), share.rows}};
}

std::vector<MatrixPart> keyValueParts(const DecoderPlan& plan, const PlannedLayer& layer, int rank) {
    const LayerSpec& spec = layer.spec;
    const Share share{firstKvHead(plan, spec, rank) * spec.headSize, layer.keyWidth()};
    const auto part = [&](const char* module) {
        return MatrixPart{.module = layerName(layer) + module,
                          .rows = spec.kvHeads * spec.headSize,
                          .columns = plan.model.hiddenSize,
                          .rowShare = share};
    };
    if (spec.keysAreValues) {
        return {part(".self_attn.k_proj")};
    }
    return {part(".self_attn.k_proj"), part(".self_attn.v_proj")};
}

DecoderWeights loadLayers(const DecoderPlan& plan, int rank, WeightLoader& loader) {
    DecoderWeights weights;
    for (const PlannedLayer& layer : plan.layers) {
        weights.layers.push_back(loadLayer(plan, layer, rank, loader));
    }
    weights.finalNorm = loader.vector("norm.weight", plan.model.hiddenSize);
    return weights;
}

DecoderWeights loadTarget(const DecoderPlan& plan, int rank, WeightLoader& loader) {
    const ModelSpec& model = plan.model;
    DecoderWeights weights = loadLayers(plan, rank, loader);
    weights.suppressedTokens = loader.integers(model.suppressedTokens);
    weights.embedding = loader.table(vocabularyPart(plan, rank, "embed_tokens", model.vocabulary, model.hiddenSize));
    weights.head = model.tiedEmbeddings
                       ? weights.embedding
                       : loader.matrix({vocabularyPart(plan, rank, "lm_head", model.vocabulary, model.hiddenSize)});
    if (model.perLayerInputSize > 0) {
        const int width = model.perLayerInputSize * static_cast<int>(model.layers.size());
        weights.perLayerEmbedding =
            loader.table(vocabularyPart(plan, rank, "embed_tokens_per_layer", model.perLayerVocabulary, width));
        weights.perLayerModelProjection =
            loader.matrix({{.module = "per_layer_model_projection", .rows = width, .columns = model.hiddenSize}});
        weights.perLayerInputNorm = loader.vector("per_layer_projection_norm.weight", model.perLayerInputSize);
    }
    return weights;
}

}  // namespace headcheck
