#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/draft/drafter_weights.h"
#include "engine/runtime/target.h"
#include "engine/server/device_pool.h"
#include "engine/server/memory_fit.h"
#include "engine/server/run_channel.h"
#include "engine/text/text_format.h"

namespace headcheck {

/// Valid until the store's next load.
struct LoadedModels {
    const Ranks* ranks = nullptr;
    const TargetModel* target = nullptr;
    const DrafterModel* drafter = nullptr;  ///< May be null.
    MemoryFit fit;
};

/// What stays between requests: the devices, the latest weights and their tokenizer.
class ModelStore {
public:
    DevicePool& devices() { return devices_; }

    /// Loads what is not loaded yet, and drops the rest. Throws as fitModels does.
    LoadedModels load(const RunRequest& request, const ChosenModels& models, const BatchShape& shape, int smallestChunk,
                      const RunChannel& channel);

    /// Null for a model without tokenizer.json.
    const TextFormat* textFormat(const ChosenModel& model);

    /// Whether work of this description has run on these weights before; from now on, it has.
    bool isWarm(const std::string& work) { return std::exchange(warmWork_, work) == work; }

    void unload();

private:
    void placeRanks(const RunRequest& request, bool syntheticWeights);

    DevicePool devices_;
    std::string ranksKey_;
    std::optional<Ranks> ranks_;
    std::string targetKey_;
    std::optional<TargetModel> target_;
    std::string drafterKey_;
    std::optional<DrafterModel> drafter_;
    std::string textKey_;
    std::optional<TextFormat> text_;
    std::size_t fitBytes_ = 0;
    std::string warmWork_;
};

}  // namespace headcheck
