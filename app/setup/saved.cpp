#include "app/setup/saved.h"

#include <fmt/format.h>

#include "app/setup/secrets.h"
#include "app/setup/text/regex.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

namespace headcheck {

using namespace pasted;

namespace {

void redactStrings(Json& value) {
    if (value.is_string()) {
        value = redacted(value.get_ref<const std::string&>());
    } else if (value.is_structured()) {
        for (Json& item : value) {
            redactStrings(item);
        }
    }
}

Json savedJsonOf(const SavedSetup& setup) {
    const Input input = redactedInput(setup.input);
    const Overrides& overrides = input.overrides;
    Json sources = Json::array();
    for (const Source& source : input.sources) {
        sources.push_back({{"name", redacted(source.name)}, {"text", source.bytes}});
    }
    Json runs = setup.runs;
    redactStrings(runs);
    return {{"name", redacted(setup.name)},
            {"sources", sources},
            {"overrides",
             {{"vllm", overrides.vllm},
              {"gpu", overrides.gpu},
              {"gpus", overrides.gpus ? Json(*overrides.gpus) : Json()},
              {"packages", overrides.packages},
              {"service", overrides.service}}},
            {"runs", runs}};
}

SavedSetup savedSetupOf(const Json& json) {
    SavedSetup setup{.name = json.value("name", ""), .runs = json.value("runs", std::vector<Json>{})};
    for (const Json& source : json.at("sources").get_ref<const Json::array_t&>()) {
        setup.input.sources.push_back({source.value("name", ""), source.at("text").get<std::string>()});
    }
    const Json overrides = json.value("overrides", Json::object());
    const Json gpus = overrides.value("gpus", Json());
    setup.input.overrides = {overrides.value("vllm", ""), overrides.value("gpu", ""),
                             gpus.is_null() ? std::nullopt : std::optional(gpus.get<int>()),
                             overrides.value("packages", std::map<std::string, std::string>{}),
                             overrides.value("service", "")};
    return setup;
}

}  // namespace

bool isSavedWork(std::string_view bytes) {
    static const Regex start(R"(\A(?:\xef\xbb\xbf)?\s*+\{(?=[\s\S]*"format"\s*:))");
    static const Regex mark(R"("application"\s*:\s*"headcheck")");
    return start.occursIn(bytes.substr(0, 512)) && mark.occursIn(bytes.substr(0, 512));
}

SavedWork parseSavedWork(std::string_view bytes, std::string_view source) {
    const Json json = parseJson(bytes, source);
    if (!json.is_object() || json.value("application", Json()) != "headcheck" ||
        !json.value("format", Json()).is_number_integer()) {
        throw InputError(fmt::format("{}: not a Headcheck file", source));
    }
    if (json["format"] > kSavedFormat) {
        throw InputError(fmt::format(
            "{}: saved by a newer Headcheck in format {}, and this one reads up to format {}; upgrade to open it",
            source, dumpJson(json["format"]), kSavedFormat));
    }
    SavedWork work;
    try {
        for (const Json& setup : json.at("setups").get_ref<const Json::array_t&>()) {
            work.setups.push_back(savedSetupOf(setup));
        }
    } catch (const Json::exception& error) {
        const std::string_view cause = error.what();
        throw InputError(fmt::format("{}: set-up {} is damaged: {}", source, work.setups.size() + 1,
                                     cause.substr(cause.find("] ") + 2)));
    }
    return work;
}

SavedWork loadWork(const std::filesystem::path& path) {
    return parseSavedWork(readFile(path), path.string());
}

std::string savedText(const SavedWork& work) {
    Json setups = Json::array();
    for (const SavedSetup& setup : work.setups) {
        setups.push_back(savedJsonOf(setup));
    }
    return dumpJson({{"application", "headcheck"}, {"format", kSavedFormat}, {"setups", setups}}, 1) + "\n";
}

void saveWork(const std::filesystem::path& path, const SavedWork& work) {
    const std::string bytes = savedText(work);
    if (bytes.size() > kMaxTextBytes) {
        throw InputError(fmt::format("{}: not saved, since it would be over {} MB and could not be opened again",
                                     path.string(), kMaxTextBytes >> 20));
    }
    writeFileAtomically(path, bytes);
}

}  // namespace headcheck
