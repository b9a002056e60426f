#pragma once

#include <optional>
#include <string>

#include "engine/weights/checkpoint_files.h"
#include "engine/weights/weight_request.h"

namespace headcheck {

/// The tensors of one matrix ("weight", "weight_scale"...). Those of an expert are found under its own name, or cut
/// from tensors that hold all experts, under `experts.` or the older `moe.`.
class ModuleTensors {
public:
    ModuleTensors(const CheckpointFiles& files, const MatrixPart& part, std::int64_t experts);

    std::optional<StoredTensor> find(const std::string& suffix) const;
    /// Throws InputError if it is missing.
    StoredTensor get(const std::string& suffix) const;
    bool holdsAllExperts() const { return expert_.has_value(); }

    static bool exists(const CheckpointFiles& files, const std::string& module);

private:
    StoredTensor cutFromAllExperts(const StoredTensor& all) const;

    const CheckpointFiles& files_;
    std::string name_;
    std::int64_t experts_;
    std::optional<std::int64_t> expert_;  ///< Set if the tensors hold all experts.
    std::optional<std::int64_t> half_;    ///< 0 for the gate and 1 for `up`, if they hold both.
};

}  // namespace headcheck
