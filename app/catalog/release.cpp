#include "app/catalog/release.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "engine/support/error.h"
#include "engine/support/installation.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr int kReleaseFormat = 1;

/// The user's first, so that a recording of their own replaces the bundled one.
std::vector<std::filesystem::path> releaseFolders() {
    std::vector<std::filesystem::path> folders;
    const char* data = std::getenv("XDG_DATA_HOME");
    const char* home = std::getenv("HOME");
    if (data != nullptr && *data != '\0') {
        folders.push_back(std::filesystem::path(data) / "headcheck/vllm");
    } else if (home != nullptr) {
        folders.push_back(std::filesystem::path(home) / ".local/share/headcheck/vllm");
    }
    folders.push_back(resourceDir() / "vllm");
    return folders;
}

std::vector<std::string> recordedWords(std::string_view text) {
    if (text.empty()) {
        return {};
    }
    const std::vector<std::string_view> words = splitAt(text, ' ');
    return {words.begin(), words.end()};
}

FlagArity recordedArity(std::string_view name) {
    return name == "toggle"        ? FlagArity::Toggle
           : name == "none"        ? FlagArity::None
           : name == "optional"    ? FlagArity::Optional
           : name == "one_or_more" ? FlagArity::OneOrMore
           : name == "any"         ? FlagArity::Any
                                   : FlagArity::One;
}

Flag recordedFlag(const Json& entry) {
    Flag flag;
    flag.name = entry.at("name");
    flag.aliases = recordedWords(entry.value("aliases", ""));
    flag.negations = recordedWords(entry.value("negations", ""));
    flag.destination = entry.value("destination", "");
    flag.arity = recordedArity(entry.value("arity", ""));
    flag.type = entry.value("type", "str");
    flag.takesNone = entry.value("none", false);
    flag.serverOnly = entry.value("server", false);
    flag.choices = recordedWords(entry.value("choices", ""));
    flag.defaultValue = entry.value("default", Json());
    return flag;
}

Release releaseFrom(const Json& file) {
    if (file.at("format") != kReleaseFormat) {
        throw InputError("it has another format than this Headcheck reads");
    }
    Release release;
    release.version = file.at("version");
    release.transformers = file.at("transformers");
    for (const Json& trait : file.at("traits")) {
        release.traits.insert(trait.get<std::string>());
    }
    std::vector<Flag> flags;
    flags.reserve(file.at("flags").size());
    for (const Json& entry : file.at("flags")) {
        flags.push_back(recordedFlag(entry));
    }
    release.flags = FlagTable(std::move(flags));
    release.flags.traits = {release.has("suffixes_in_json"), release.has("negates_in_yaml")};
    for (const auto& [name, words] : file.at("lists").items()) {
        release.namedLists.emplace(name, recordedWords(words.get_ref<const std::string&>()));
    }
    for (const auto& [name, text] : file.at("messages").items()) {
        release.messages.emplace(name, text.get<std::string>());
    }
    const auto nodes = std::make_shared<const DecisionNodes>(file.at("texts").get<std::vector<std::string>>(),
                                                             file.at("nodes").get_ref<const std::string&>());
    for (const auto& [name, roots] : file.at("tables").items()) {
        release.tables.emplace(name, DecisionTable(nodes, roots.get_ref<const std::string&>()));
    }
    return release;
}

}  // namespace

const Flag* Release::flag(std::string_view spelling) const {
    return spelling.starts_with('-') ? flags.spelled(spelling) : flags.find(spelling);
}

bool Release::has(std::string_view trait) const {
    return traits.contains(trait);
}

const std::vector<std::string>& Release::list(std::string_view name) const {
    static const std::vector<std::string> none;
    const auto found = namedLists.find(name);
    return found == namedLists.end() ? none : found->second;
}

bool Release::lists(std::string_view name, std::string_view item) const {
    const std::vector<std::string>& items = list(name);
    return std::ranges::find(items, item) != items.end();
}

std::optional<std::string> Release::message(std::string_view name, const std::vector<std::string>& values) const {
    const auto found = messages.find(name);
    if (found == messages.end()) {
        return std::nullopt;
    }
    std::string text;
    std::string_view rest = found->second;
    for (std::size_t open = rest.find('{'); open != std::string_view::npos; open = rest.find('{')) {
        const std::size_t close = rest.find('}', open);
        const std::int64_t blank = parseInteger(rest.substr(open + 1, close - open - 1)).value_or(-1);
        const bool given = close != std::string_view::npos && blank >= 0 && blank < std::ssize(values);
        text.append(rest.substr(0, open)).append(given ? values[blank] : "{");
        rest.remove_prefix((given ? close : open) + 1);
    }
    return text.append(rest);
}

const DecisionTable* Release::table(std::string_view name) const {
    const auto found = tables.find(name);
    return found == tables.end() ? nullptr : &found->second;
}

const std::string& Release::answer(std::string_view name, const Facts& facts) const {
    static const std::string none;
    const DecisionTable* found = table(name);
    return found == nullptr ? none : found->answer(facts);
}

std::vector<std::string> recordedVersions() {
    std::vector<std::string> versions;
    for (const std::filesystem::path& folder : releaseFolders()) {
        std::error_code missing;
        for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
            const std::string version = entry.path().stem();
            if (entry.path().extension() == ".json" && isVersion(version) &&
                std::ranges::find(versions, version) == versions.end()) {
                versions.push_back(version);
            }
        }
    }
    if (versions.empty()) {
        throw InputError(fmt::format("No vLLM release is recorded in {}. Install Headcheck again.",
                                     (resourceDir() / "vllm").string()));
    }
    std::ranges::sort(versions, isEarlierBuild);
    return versions;
}

Release loadRelease(const std::string& version) {
    for (const std::filesystem::path& folder : releaseFolders()) {
        const std::filesystem::path path = folder / (version + ".json");
        if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
            continue;
        }
        const Json file = readJsonFile(path);
        try {
            return releaseFrom(file);
        } catch (const std::exception& error) {
            throw InputError(fmt::format("{} is not a recorded vLLM release: {}", path.string(), error.what()));
        }
    }
    throw InputError(fmt::format("vLLM {} is not recorded.", version));
}

}  // namespace headcheck
