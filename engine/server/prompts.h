#pragma once

#include <string>
#include <vector>

#include "engine/protocol/request.h"
#include "engine/runtime/target.h"
#include "engine/server/chosen_models.h"
#include "engine/text/text_format.h"

namespace headcheck {

struct PromptBatch {
    std::vector<PromptTokens> sequences;
    std::vector<bool> stops;  ///< Whether each ends at a stop token; only those that were text do.
    std::string firstText;
    std::vector<std::string> notes;

    int tokens() const;
    int longest() const;
    int mostImages() const;
    int longestImage() const;
};

/// Whether the request cannot run without its model's tokenizer.
bool needsTokenizer(const RunRequest& request);

/// `text` may be null. Throws RunFailure for a prompt that the model cannot take.
PromptBatch makePrompts(const RunRequest& request, const ChosenModel& model, const TextFormat* text, bool onGpu);

}  // namespace headcheck
