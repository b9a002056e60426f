#include "engine/text/chat_turn.h"

#include "engine/support/text.h"

namespace headcheck {
namespace {

// The system message that a ChatML template spells out for a chat that has none, as SmolLM2's and Qwen2.5's do.
std::string defaultSystemTurn(std::string_view source) {
    constexpr std::string_view kOpening = "<|im_start|>system\n";
    constexpr std::string_view kClosing = "<|im_end|>";
    for (std::size_t at = source.find(kOpening); at != std::string_view::npos; at = source.find(kOpening, at + 1)) {
        const std::string_view rest = source.substr(at + kOpening.size());
        const std::size_t end = rest.find_first_of("<{}+");
        if (end != std::string_view::npos && rest.substr(end).starts_with(kClosing)) {
            return std::string(kOpening).append(rest.substr(0, end)).append(kClosing).append("\n");
        }
    }
    return "";
}

}  // namespace

std::optional<ChatTurn> chatTurnOf(std::string_view chatTemplate) {
    const std::string source = replaceAll(chatTemplate, R"(\n)", "\n");
    if (containsText(source, "<|turn>")) {
        // The larger Gemma-4 models are told not to think by an empty thought.
        const std::string noThought = "<|channel>thought\n<channel|>";
        return ChatTurn{"<bos><|turn>user\n",
                        "<turn|>\n<|turn>model\n" + (containsText(source, noThought) ? noThought : ""), "<turn|>",
                        true};
    }
    if (containsText(source, "<start_of_turn>")) {
        return ChatTurn{"<bos><start_of_turn>user\n", "<end_of_turn>\n<start_of_turn>model\n", "<end_of_turn>", true};
    }
    if (containsText(source, "<|im_start|>")) {
        return ChatTurn{defaultSystemTurn(source) + "<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n",
                        "<|im_end|>", false};
    }
    if (containsText(source, "<|start_header_id|>")) {
        const std::string dates =
            "<|start_header_id|>system<|end_header_id|>\n\n"
            "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n<|eot_id|>";
        return ChatTurn{"<|begin_of_text|>" + (containsText(source, "Cutting Knowledge Date") ? dates : "") +
                            "<|start_header_id|>user<|end_header_id|>\n\n",
                        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n", "<|eot_id|>", true};
    }
    return std::nullopt;
}

}  // namespace headcheck
