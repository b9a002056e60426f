#pragma once

#include <optional>

#include "app/verdict/deployment.h"
#include "engine/model/model_spec.h"

// What vLLM refuses as it shards a layer's weights over the GPUs and looks for their kernels.
namespace headcheck {

/// The vision tower and the embedding.
std::optional<Finding> checkInputWeights(const Deployment& deployment, const ModelSpec& model);

/// The heads, and the projections around attention.
std::optional<Finding> checkAttentionWeights(const Deployment& deployment, const ModelSpec& model,
                                             const LayerSpec& layer);

std::optional<Finding> checkMlpWeights(const Deployment& deployment, const ModelSpec& model, const LayerSpec& layer);

std::optional<Finding> checkExpertWeights(const Deployment& deployment, const ModelSpec& model, const LayerSpec& layer);

}  // namespace headcheck
