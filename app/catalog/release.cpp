#include "app/catalog/release.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "app/catalog/json_cursor.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/installation.h"
#include "engine/support/text.h"
#include "engine/support/user_folders.h"

namespace headcheck {
namespace {

constexpr int kReleaseFormat = 1;

/// The user's first, so that a recording of their own replaces the bundled one.
std::vector<std::filesystem::path> releaseFolders() {
    return {userFolder("XDG_DATA_HOME", ".local/share") / "headcheck/vllm", resourceDir() / "vllm"};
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

Flag recordedFlag(JsonCursor& json) {
    Flag flag;
    json.object([&](std::string_view key) {
        if (key == "name") {
            flag.name = json.text();
        } else if (key == "type") {
            flag.type = json.text();
        } else if (key == "arity") {
            flag.arity = recordedArity(json.text());
        } else if (key == "aliases" || key == "negations" || key == "choices") {
            (key == "aliases"   ? flag.aliases
             : key == "choices" ? flag.choices
                                : flag.negations) = recordedWords(json.text());
        } else if (key == "destination") {
            flag.destination = json.text();
        } else if (key == "none" || key == "server") {
            (key == "none" ? flag.takesNone : flag.serverOnly) = json.skip() == "true";
        } else if (key == "default") {
            flag.defaultValue = json.value();
        } else {
            json.skip();
        }
    });
    return flag;
}

Release releaseFrom(JsonCursor json) {
    Release release;
    std::vector<Flag> flags;
    std::vector<std::string> texts;
    std::string nodes;
    std::map<std::string, std::string, std::less<>> roots;
    std::set<std::string, std::less<>> missing = {"format",   "version", "transformers", "traits", "flags",
                                                  "messages", "lists",   "tables",       "texts",  "nodes"};
    json.object([&](std::string_view key) {
        missing.erase(std::string(key));
        if (key == "format") {
            if (json.value() != kReleaseFormat) {
                throw InputError("it has another format than this Headcheck reads");
            }
        } else if (key == "version" || key == "transformers" || key == "nodes") {
            (key == "nodes" ? nodes : key == "version" ? release.version : release.transformers) = json.text();
        } else if (key == "traits") {
            json.array([&] { release.traits.insert(json.text()); });
        } else if (key == "flags") {
            json.array([&] { flags.push_back(recordedFlag(json)); });
        } else if (key == "texts") {
            json.array([&] { texts.push_back(json.text()); });
        } else if (key == "messages" || key == "lists" || key == "tables") {
            auto& named = key == "tables" ? roots : key == "lists" ? release.namedLists : release.messages;
            json.object([&](std::string_view name) { named.emplace(name, json.text()); });
        } else {
            json.skip();
        }
    });
    if (!missing.empty()) {
        throw InputError(fmt::format("it has no \"{}\"", *missing.begin()));
    }
    release.flags = FlagTable(std::move(flags));
    release.flags.traits = {release.has("suffixes_in_json"), release.has("negates_in_yaml")};
    const auto shared = std::make_shared<const DecisionNodes>(std::move(texts), nodes);
    for (const auto& [name, numbers] : roots) {
        release.tables.emplace(name, DecisionTable(shared, numbers));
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

std::vector<std::string> Release::list(std::string_view name) const {
    const auto found = namedLists.find(name);
    return recordedWords(found == namedLists.end() ? std::string_view() : found->second);
}

bool Release::lists(std::string_view name, std::string_view item) const {
    const auto found = namedLists.find(name);
    if (found == namedLists.end() || item.empty() || containsText(item, " ")) {
        return false;
    }
    const std::string& words = found->second;
    for (std::size_t at = words.find(item); at != std::string::npos; at = words.find(item, at + 1)) {
        const std::size_t end = at + item.size();
        if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
            return true;
        }
    }
    return false;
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
        const std::string file = readFile(path);
        try {
            return releaseFrom(JsonCursor(file));
        } catch (const std::exception& error) {
            throw InputError(fmt::format("{} is not a recorded vLLM release: {}", path.string(), error.what()));
        }
    }
    throw InputError(fmt::format("vLLM {} is not recorded.", version));
}

}  // namespace headcheck
