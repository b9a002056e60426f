#pragma once

// The steps of readModelSpec.

#include "engine/model/config_view.h"
#include "engine/model/model_spec.h"

namespace headcheck {

/// Needs the model's types, hidden size, experts and MLA figures to be read already.
std::vector<LayerSpec> readLayerSpecs(const ModelSpec& model, const ConfigView& decoder);

QuantizationSpec readQuantizationSpec(const ConfigView& quantization);

/// Sets `model.drafter` and the masks of its layers, if the config is a drafter's.
void readDrafterSpec(ModelSpec& model, const ConfigView& top);

}  // namespace headcheck
