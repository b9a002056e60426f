#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/model/model_spec.h"
#include "engine/support/error.h"
#include "engine/support/json.h"

namespace headcheck {

enum class ModelSource { Folder, Bundled, Cache, Hub, Pasted };

/// A target or a drafter, found by its name.
struct Model {
    std::string id;  ///< "google/gemma-4-31B-it", or the folder; not always the name that was asked for.
    ModelSource source = ModelSource::Bundled;
    std::filesystem::path folder;  ///< Where its files are on this machine; empty if they are not.
    ModelSpec spec;    ///< From the bundled catalog, its config() has only the figures that Headcheck reads.
    std::string note;  ///< Set when the name was matched loosely.
};

/// Throws InputError, naming `place`, for a bad config.
Model makeModel(std::string id, ModelSource source, const Json& config, std::string_view place);

/// No place has the model. The message says what to do.
class ModelNotFound : public InputError {
public:
    using InputError::InputError;
};

}  // namespace headcheck
