#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/text/chat_turn.h"
#include "engine/text/tokenizer.h"

namespace headcheck {

/// How a checkpoint wants its prompts, and where its answers end.
class TextFormat {
public:
    /// Reads tokenizer.json and, where present, the chat template, tokenizer_config.json, generation_config.json and
    /// config.json. Throws InputError, also if there is no tokenizer.json.
    explicit TextFormat(const std::filesystem::path& folder);

    const Tokenizer& tokenizer() const { return tokenizer_; }

    /// False for a base model, and for a chat template of a family that is not known.
    bool hasChatTurns() const { return turn_.has_value(); }
    /// The text as a user's turn, with the model's turn opened. Without chat turns, the same as plainPrompt.
    std::vector<std::int32_t> chatPrompt(std::string_view text) const;
    /// The text to be continued as it is, after the token that the model expects at the start.
    std::vector<std::int32_t> plainPrompt(std::string_view text) const;

    /// Ascending.
    const std::vector<std::int32_t>& stopTokens() const { return stopTokens_; }

private:
    Tokenizer tokenizer_;
    std::optional<ChatTurn> turn_;
    std::optional<std::int32_t> startToken_;
    std::vector<std::int32_t> stopTokens_;
};

}  // namespace headcheck
