#pragma once

#include <vector>

#include "engine/runtime/decoder_plan.h"
#include "engine/weights/weight_loader.h"
#include "kernels/tensor.h"
#include "kernels/weight.h"

namespace headcheck {

struct RoutedExperts {
    kernels::OwnedTensor routerNorm;
    kernels::Weight router;
    kernels::OwnedTensor expertScales;
    kernels::OwnedTensor inputNorm;
    ExpertWeights matrices;
    kernels::OwnedTensor denseOutputNorm;
    kernels::OwnedTensor outputNorm;
};

/// What a family lacks stays empty.
struct LayerWeights {
    kernels::OwnedTensor inputNorm;
    kernels::Weight qkv;  ///< The queries' rows, then those of the keys and values that the layer computes.
    kernels::OwnedTensor queryNorm;
    kernels::OwnedTensor keyNorm;
    kernels::OwnedTensor frequencies;
    kernels::OwnedTensor keyScales;  ///< Of an FP8 cache, for each KV head; empty for 1.
    kernels::OwnedTensor valueScales;
    kernels::Weight output;
    kernels::OwnedTensor attentionOutputNorm;
    kernels::OwnedTensor mlpInputNorm;
    kernels::Weight gateUp;
    kernels::Weight down;
    kernels::OwnedTensor mlpOutputNorm;
    RoutedExperts experts;
    kernels::Weight perLayerGate;
    kernels::Weight perLayerProjection;
    kernels::OwnedTensor perLayerOutputNorm;
    float scalar = 1;
};

/// One rank's share of a decoder.
struct DecoderWeights {
    kernels::Weight embedding;
    kernels::Weight perLayerEmbedding;
    kernels::Weight perLayerModelProjection;
    kernels::OwnedTensor perLayerInputNorm;
    std::vector<LayerWeights> layers;
    kernels::OwnedTensor finalNorm;
    kernels::Weight head;
    kernels::OwnedTensor suppressedTokens;
};

/// The layers and the final norm.
DecoderWeights loadLayers(const DecoderPlan& plan, int rank, WeightLoader& loader);

/// Those, the embeddings and the head.
DecoderWeights loadTarget(const DecoderPlan& plan, int rank, WeightLoader& loader);

/// A rank's rows of an embedding or a head.
MatrixPart vocabularyPart(const DecoderPlan& plan, int rank, const std::string& module, int vocabulary, int width);

/// A rank's rows of a layer's k_proj and, unless the keys serve as values, of its v_proj.
std::vector<MatrixPart> keyValueParts(const DecoderPlan& plan, const PlannedLayer& layer, int rank);

}  // namespace headcheck
