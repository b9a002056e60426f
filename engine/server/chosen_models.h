#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/model_spec.h"
#include "engine/protocol/events.h"
#include "engine/protocol/request.h"
#include "engine/weights/weight_source.h"

namespace headcheck {

/// A ModelChoice as found on this machine.
struct ChosenModel {
    ModelSpec spec;
    std::filesystem::path folder;  ///< Empty for synthetic weights.
    std::string weights;           ///< checkpoint, demo or synthetic.
    std::string identity;          ///< Changes whenever the weights would.

    bool synthetic() const { return folder.empty(); }
    std::unique_ptr<WeightSource> open() const;
};

struct ChosenModels {
    ChosenModel target;
    std::optional<ChosenModel> drafter;
    std::vector<std::string> notes;
};

/// Throws InputError for a checkpoint that is not there, and RunFailure for a drafter that does not fit the target.
ChosenModels chooseModels(const RunRequest& request);

/// The models in the Hugging Face cache, and those in `folders` and one level below them.
std::vector<FoundModel> findModels(const std::vector<std::string>& folders);

}  // namespace headcheck
