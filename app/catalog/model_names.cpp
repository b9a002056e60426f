#include "app/catalog/model_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr std::size_t kLongestModelName = 4096;

/// The words of a name, sorted by what they tell.
struct NameParts {
    std::vector<std::string> all;
    std::vector<std::string> model;  ///< "gemma", "4", "31b"
    std::string role;                ///< "dflash", "assistant"; empty for a target.
    std::string storage;             ///< "fp8", "int4"; empty for 16 bits.
};

template <std::size_t Count>
using WordMeanings = std::array<std::pair<std::string_view, std::string_view>, Count>;

constexpr WordMeanings<6> kRoleWords = {{{"dflash", "dflash"},
                                         {"dspark", "dspark"},
                                         {"eagle3", "eagle3"},
                                         {"eagle", "eagle3"},
                                         {"assistant", "assistant"},
                                         {"mtp", "assistant"}}};
constexpr WordMeanings<20> kStorageWords = {
    {{"fp8", "fp8"},        {"mxfp4", "other"},    {"mxfp8", "other"}, {"exl2", "other"}, {"exl3", "other"},
     {"nvfp4", "nvfp4"},    {"nvfp4a16", "nvfp4"}, {"fp4", "nvfp4"},   {"awq", "int4"},   {"gptq", "int4"},
     {"autoround", "int4"}, {"w4a16", "int4"},     {"int4", "int4"},   {"4bit", "int4"},  {"int8", "other"},
     {"8bit", "other"},     {"w8a8", "other"},     {"w8a16", "other"}, {"gguf", "other"}, {"bnb", "other"}}};
constexpr std::array<std::string_view, 9> kIdleWords = {"it", "instruct",   "chat", "dynamic", "qat",
                                                        "ct", "speculator", "b16",  "bf16"};

/// Splits at punctuation other than a version's point, and between "gemma" and "4".
std::vector<std::string> modelWordsOf(std::string_view name) {
    const std::string text = lowerCase(name);
    const auto digitAt = [&](std::size_t i) {
        return i < text.size() && std::isdigit(static_cast<unsigned char>(text[i])) != 0;
    };
    std::vector<std::string> words(1);
    for (std::size_t i = 0; i < text.size(); ++i) {
        const std::string& word = words.back();
        if (digitAt(i) && (word == "gemma" || word == "qwen" || word == "llama" || word == "phi" || word == "glm")) {
            words.emplace_back();
        }
        if (std::isalnum(static_cast<unsigned char>(text[i])) != 0 ||
            (text[i] == '.' && digitAt(i - 1) && digitAt(i + 1))) {
            words.back() += text[i];
        } else {
            words.emplace_back();
        }
    }
    std::erase(words, "");
    return words;
}

NameParts namePartsOf(std::string_view name) {
    NameParts parts{.all = modelWordsOf(name)};
    for (const std::string& word : parts.all) {
        const auto meaning = &std::pair<std::string_view, std::string_view>::first;
        if (const auto role = std::ranges::find(kRoleWords, word, meaning); role != kRoleWords.end()) {
            parts.role = role->second;
        } else if (const auto way = std::ranges::find(kStorageWords, word, meaning); way != kStorageWords.end()) {
            parts.storage = parts.storage == "other" ? "other" : way->second;
        } else if (std::ranges::find(kIdleWords, word) == kIdleWords.end()) {
            parts.model.push_back(word);
        }
    }
    return parts;
}

std::string_view withoutOwner(std::string_view id) {
    return id.substr(id.rfind('/') + 1);
}

/// 0 unless the name holds the known model's words in a row, in the same role.
int nameLikeness(const NameParts& asked, const std::vector<std::string>& wholePath, const std::string& id) {
    NameParts known = namePartsOf(withoutOwner(id));
    if (known.model.size() > 3 && known.model.back() == "a4b") {
        known.model.pop_back();  // Folders are often named by the total size alone.
    }
    if (known.role != asked.role || std::ranges::search(asked.model, known.model).empty()) {
        return 0;
    }
    int score = 1000 * static_cast<int>(known.model.size());
    score += known.storage == asked.storage ? 500 : known.storage.empty() ? 250 : 0;
    for (const std::string& word : modelWordsOf(id)) {
        score += std::ranges::find(wholePath, word) != wholePath.end() ? 10 : -1;
    }
    return score;
}

Json typicalQuantization(const std::string& storage) {
    if (storage.empty()) {
        return Json::object();
    }
    if (storage == "fp8") {
        return {{"quant_method", "fp8"}, {"activation_scheme", "dynamic"}};
    }
    if (storage == "nvfp4") {
        return {{"quant_method", "modelopt"}, {"quant_algo", "NVFP4"}};
    }
    return {{"quant_method", "gptq"}, {"bits", 4}, {"group_size", 128}, {"sym", true}};
}

std::optional<NameMatch> matchFolderName(std::string_view folder, const std::vector<std::string>& wholePath,
                                         const std::vector<std::string>& ids) {
    const NameParts asked = namePartsOf(folder);
    const std::string* best = nullptr;
    int bestScore = 0;
    for (const std::string& id : ids) {
        if (const int score = nameLikeness(asked, wholePath, id); score > bestScore) {
            best = &id;
            bestScore = score;
        }
    }
    if (best == nullptr || asked.storage == "other") {
        return std::nullopt;
    }
    const bool sameStorage = namePartsOf(withoutOwner(*best)).storage == asked.storage;
    return NameMatch{*best, sameStorage ? Json() : typicalQuantization(asked.storage)};
}

}  // namespace

bool isRepositoryId(std::string_view name) {
    const std::vector<std::string_view> parts = splitAt(name, '/');
    return parts.size() <= 2 && std::ranges::all_of(parts, [](std::string_view part) {
               return !part.empty() && part.size() <= 96 && part.front() != '.' && part.front() != '-' &&
                      !containsText(part, "..") && std::ranges::all_of(part, [](unsigned char c) {
                          return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
                      });
           });
}

std::optional<NameMatch> matchModelName(std::string_view name, const std::vector<std::string>& ids) {
    if (name.size() > kLongestModelName || lowerCase(name).ends_with(".gguf")) {
        return std::nullopt;
    }
    // The telling part need not be the last: a snapshot of the Hugging Face cache ends in a hash.
    const std::string path = replaceAll(name, "\\", "/");
    const std::vector<std::string> wholePath = modelWordsOf(path);
    std::string_view rest = path;
    std::string folders;
    for (int depth = 0; depth < 4 && !rest.empty(); ++depth) {
        const std::string_view last = withoutOwner(rest);
        folders = std::string(last) + "/" + folders;
        if (auto match = matchFolderName(folders, wholePath, ids)) {
            return match;
        }
        rest.remove_suffix(std::min(rest.size(), last.size() + 1));
    }
    return std::nullopt;
}

bool nameSameModel(std::string_view left, std::string_view right) {
    const NameParts first = namePartsOf(withoutOwner(left));
    const NameParts second = namePartsOf(withoutOwner(right));
    return first.model == second.model && first.role == second.role;
}

}  // namespace headcheck
