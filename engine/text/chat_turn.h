#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace headcheck {

/// What a chat template writes around one message of a user.
struct ChatTurn {
    std::string before;
    std::string after;
    std::string endOfTurn;  ///< The token with which the model ends its answer.
    bool trims = false;     ///< The template strips white space from the message.
};

/// Templates are Jinja programs and are not run: the family (Gemma, ChatML, Llama 3) is known by its markers.
std::optional<ChatTurn> chatTurnOf(std::string_view chatTemplate);

}  // namespace headcheck
