#pragma once

#include <string>

#include "engine/model/model_spec.h"
#include "engine/weights/checkpoint_files.h"

namespace headcheck {

/// Once the whole model has been read from `files`: a sentence that names what was left, or "" if nothing was. Throws
/// InputError for a tensor that would change the result if the engine ran it.
std::string describeUnusedTensors(const CheckpointFiles& files, const ModelSpec& spec);

}  // namespace headcheck
