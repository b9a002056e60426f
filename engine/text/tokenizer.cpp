#include "engine/text/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json_stream.h"
#include "engine/text/added_tokens.h"
#include "engine/text/bpe.h"
#include "engine/text/steps.h"
#include "engine/text/text_stream.h"
#include "engine/text/unicode.h"

namespace headcheck {
namespace {

const Json& stageOf(const Json& file, const char* key) {
    static const Json kAbsent;
    return file.contains(key) ? file.at(key) : kAbsent;
}

// Names the file in what `read` throws.
template <typename Read>
void readingFrom(std::string_view source, const Read& read) {
    try {
        read();
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", source, error.what()));
    } catch (const Json::exception& error) {
        const std::string_view cause = error.what();
        throw InputError(fmt::format("{} is not a tokenizer: {}", source, cause.substr(cause.find("] ") + 2)));
    }
}

}  // namespace

struct Tokenizer::Parts {
    Parts(const Json& file, Vocabulary vocabulary, const MergeList& merges)
        : bpe(file.at("model"), std::move(vocabulary), merges),
          normalize(stageOf(file, "normalizer")),
          cutIntoWords(stageOf(file, "pre_tokenizer")),
          frame(stageOf(file, "post_processor")),
          decode(stageOf(file, "decoder")) {
        for (const Json& entry : stageOf(file, "added_tokens")) {
            const auto content = entry.at("content").get<std::string>();
            if (entry.value("single_word", false)) {
                throw InputError(
                    fmt::format("the added token \"{}\" is single_word, which is not implemented", content));
            }
            const AddedToken token{readTokenId(entry.at("id")), entry.value("lstrip", false),
                                   entry.value("rstrip", false)};
            if (entry.value("normalized", false)) {
                addedAfterNormalizing.add(normalize(content), token);
            } else {
                addedAsWritten.add(content, token);
            }
            added.add(content, token.id);
            if (entry.value("special", false)) {
                special.insert(token.id);
            }
        }
    }

    Bpe bpe;
    Normalizer normalize;
    PreTokenizer cutIntoWords;
    TokenFrame frame;
    TokenDecoder decode;
    AddedTokens addedAsWritten;
    AddedTokens addedAfterNormalizing;
    Vocabulary added;
    std::set<std::int32_t> special;
};

Tokenizer::Tokenizer(std::string_view json, std::string_view source) {
    Vocabulary vocabulary;
    MergeList merges;
    const Json file = parseJsonTaking(json, source, [&](JsonPath path, const Json& value) {
        if (path.size() != 3 || path[0] != "model") {
            return false;
        }
        // A Unigram model's vocabulary is a list of pairs. Bpe refuses that model by its name.
        if (path[1] == "vocab" && !value.is_array()) {
            readingFrom(source, [&] { vocabulary.add(path[2], readTokenId(value)); });
        } else if (path[1] == "merges") {
            readingFrom(source, [&] { merges.add(value); });
        }
        return true;
    });
    readingFrom(source, [&] { parts_ = std::make_shared<const Parts>(file, std::move(vocabulary), merges); });
}

Tokenizer Tokenizer::fromFile(const std::filesystem::path& path) {
    return {readFile(path), path.string()};
}

std::vector<std::int32_t> Tokenizer::encode(std::string_view text) const {
    std::vector<std::int32_t> ids;
    const std::string valid = asValidUtf8(std::string(text));
    for (const AddedTokens::Piece& outer : parts_->addedAsWritten.cut(valid)) {
        if (outer.id) {
            ids.push_back(*outer.id);
            continue;
        }
        const std::string normalized = parts_->normalize(outer.text);
        for (const AddedTokens::Piece& inner : parts_->addedAfterNormalizing.cut(normalized)) {
            if (inner.id) {
                ids.push_back(*inner.id);
                continue;
            }
            for (const std::string& word : parts_->cutIntoWords(inner.text, ids.empty())) {
                parts_->bpe.encode(word, ids);
            }
        }
    }
    return ids;
}

std::vector<std::int32_t> Tokenizer::encodeFramed(std::string_view text) const {
    std::vector<std::int32_t> ids = encode(text);
    ids.insert(ids.begin(), parts_->frame.before.begin(), parts_->frame.before.end());
    ids.insert(ids.end(), parts_->frame.after.begin(), parts_->frame.after.end());
    return ids;
}

std::string Tokenizer::decode(std::span<const std::int32_t> ids) const {
    TextStream stream(*this);
    std::string text;
    for (const std::int32_t id : ids) {
        text += stream.push(id);
    }
    text += stream.finish();
    return parts_->decode.dropsLeadingSpace() && text.starts_with(' ') ? text.substr(1) : text;
}

std::string Tokenizer::bytesOf(std::int32_t id) const {
    if (parts_->special.contains(id)) {
        return "";
    }
    const std::string_view added = parts_->added.tokenOf(id);
    return parts_->decode(std::string(added.empty() ? parts_->bpe.vocabulary().tokenOf(id) : added));
}

std::optional<std::int32_t> Tokenizer::idOf(std::string_view token) const {
    const auto added = parts_->added.idOf(token);
    return added ? added : parts_->bpe.vocabulary().idOf(token);
}

std::int32_t Tokenizer::size() const {
    return std::max(parts_->added.size(), parts_->bpe.vocabulary().size());
}

}  // namespace headcheck
