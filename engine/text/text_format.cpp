#include "engine/text/text_format.h"

#include <fmt/format.h>

#include <set>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json_stream.h"
#include "engine/text/unicode.h"
#include "engine/text/vocabulary.h"

namespace headcheck {
namespace {

Json optionalJsonFile(const std::filesystem::path& path) {
    if (!std::filesystem::is_regular_file(path)) {
        return {};
    }
    // tokenizer_config.json repeats thousands of added tokens.
    return parseJsonTaking(readFile(path), path.string(), [](JsonPath place, const Json& /*value*/) {
        return place.size() == 2 && place[0] == "added_tokens_decoder";
    });
}

Json memberOrNull(const Json& object, const char* key) {
    return object.contains(key) ? object.at(key) : Json();
}

std::string chatTemplateIn(const std::filesystem::path& folder, const Json& tokenizerConfig) {
    if (const auto path = folder / "chat_template.jinja"; std::filesystem::is_regular_file(path)) {
        return readFile(path);
    }
    for (const Json& holder : {tokenizerConfig, optionalJsonFile(folder / "chat_template.json")}) {
        // One template, or a list of named ones.
        for (const Json& entry : memberOrNull(holder, "chat_template")) {
            const Json text = memberOrNull(entry, "name") == "default" ? memberOrNull(entry, "template") : entry;
            if (text.is_string()) {
                return text.get<std::string>();
            }
        }
    }
    return "";
}

void addEndTokens(const std::filesystem::path& path, std::set<std::int32_t>& ids) {
    const Json config = optionalJsonFile(path);
    for (const Json& holder : {config, memberOrNull(config, "text_config")}) {
        for (const Json& id : memberOrNull(holder, "eos_token_id")) {
            try {
                ids.insert(readTokenId(id));
            } catch (const InputError& error) {
                throw InputError(fmt::format("{}, eos_token_id: {}", path.string(), error.what()));
            }
        }
    }
}

std::optional<std::int32_t> namedToken(const Tokenizer& tokenizer, const Json& tokenizerConfig, const char* key) {
    const Json token = memberOrNull(tokenizerConfig, key);
    const Json text = token.is_object() ? memberOrNull(token, "content") : token;
    return text.is_string() ? tokenizer.idOf(text.get<std::string>()) : std::nullopt;
}

}  // namespace

TextFormat::TextFormat(const std::filesystem::path& folder)
    : tokenizer_(Tokenizer::fromFile(folder / "tokenizer.json")) {
    const Json tokenizerConfig = optionalJsonFile(folder / "tokenizer_config.json");
    std::set<std::int32_t> stops;
    addEndTokens(folder / "generation_config.json", stops);
    addEndTokens(folder / "config.json", stops);

    // Gemma-4's tokenizer leaves <bos> to the chat template, and without it the model writes nonsense.
    if (const Json type = memberOrNull(optionalJsonFile(folder / "config.json"), "model_type");
        type.is_string() && type.get<std::string>().starts_with("gemma")) {
        startToken_ = tokenizer_.idOf("<bos>");
    } else if (memberOrNull(tokenizerConfig, "add_bos_token") == true) {
        startToken_ = namedToken(tokenizer_, tokenizerConfig, "bos_token");
    }
    if (const auto id = namedToken(tokenizer_, tokenizerConfig, "eos_token")) {
        stops.insert(*id);
    }
    const std::optional<ChatTurn> turn = chatTurnOf(chatTemplateIn(folder, tokenizerConfig));
    if (const auto id = turn ? tokenizer_.idOf(turn->endOfTurn) : std::nullopt) {
        turn_ = turn;
        stops.insert(*id);
    }
    stopTokens_.assign(stops.begin(), stops.end());
}

std::vector<std::int32_t> TextFormat::plainPrompt(std::string_view text) const {
    std::vector<std::int32_t> ids = tokenizer_.encodeFramed(text);
    if (startToken_ && (ids.empty() || ids.front() != *startToken_)) {
        ids.insert(ids.begin(), *startToken_);
    }
    return ids;
}

std::vector<std::int32_t> TextFormat::chatPrompt(std::string_view text) const {
    if (!turn_) {
        return plainPrompt(text);
    }
    const std::string valid = asValidUtf8(std::string(text));
    const std::string_view message = turn_->trims ? withoutLeadingSpace(withoutTrailingSpace(valid)) : valid;
    return tokenizer_.encode(fmt::format("{}{}{}", turn_->before, message, turn_->after));
}

}  // namespace headcheck
