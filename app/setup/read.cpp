#include "app/setup/read.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "app/setup/arguments/slips.h"
#include "app/setup/machine.h"
#include "app/setup/origin.h"
#include "app/setup/text/placeholders.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck {

using namespace pasted;

namespace {

bool namesConfigFile(const Launch& launch) {
    return std::ranges::any_of(launch.words, [](const Word& word) { return word.text() == "--config"; });
}

std::vector<std::string> textsOfWords(const std::vector<Word>& words) {
    std::vector<std::string> texts;
    std::ranges::transform(words, std::back_inserter(texts), &Word::text);
    return texts;
}

/// The launches of the best rank, with each `--config` joined to its file and with repeats left out.
std::vector<Launch> launchesOnOffer(std::vector<Launch> launches) {
    const auto file = std::ranges::find(launches, Form::Yaml, &Launch::form);
    for (Launch& launch : launches) {
        if (file != launches.end() && namesConfigFile(launch)) {
            launch.settings = file->settings;
            // The comment in a configuration file is not a launch of its own.
            launch.form = launch.form == Form::Serve ? Form::Yaml : launch.form;
        }
    }
    Rank best = Rank::Comment;
    for (const Launch& launch : launches) {
        best = std::max(best, launch.rank);
    }
    std::vector<Launch> offered;
    for (Launch& launch : launches) {
        const auto same = [&](const Launch& other) {
            return other.name == launch.name && other.image.text == launch.image.text &&
                   std::ranges::equal(other.words, launch.words, {}, &Word::text, &Word::text) &&
                   other.settings.toJson() == launch.settings.toJson() &&
                   other.environment.size() == launch.environment.size();
        };
        if (launch.rank == best && offered.size() < 64 && std::ranges::none_of(offered, same)) {
            offered.push_back(std::move(launch));
        }
    }
    return offered;
}

void chooseLaunch(Origin& origin, std::vector<Launch> offered, Setup& setup) {
    for (const Launch& launch : offered) {
        const std::string line = origin.page.describe(origin.page.placeOf(launch.offset));
        const bool unique = !launch.name.empty() && std::ranges::count(offered, launch.name, &Launch::name) == 1;
        setup.services.push_back(unique ? launch.name : line);
    }
    const std::string& wanted =
        origin.input.overrides.service.empty() ? origin.surroundings.stated.service : origin.input.overrides.service;
    const auto named = std::ranges::find_if(setup.services, [&](const std::string& name) {
        return name == wanted || name.starts_with(wanted + "/") || name.ends_with("/" + wanted);
    });
    const std::size_t index = wanted.empty()                  ? 0
                              : named != setup.services.end() ? named - setup.services.begin()
                                                              : parseInteger(wanted).value_or(0) - 1;
    if (!wanted.empty() && index >= offered.size()) {
        throw InputError(origin.page.errorAt(
            0, fmt::format("no service is named {}; there {}: {}", wanted, offered.size() == 1 ? "is" : "are",
                           offered.empty() ? "none" : fmt::format("{}", fmt::join(setup.services, ", ")))));
    }
    if (offered.empty()) {
        origin.launch.form = Form::None;
        return;
    }
    origin.launch = std::move(offered[index]);
    setup.service = setup.services[index];
    if (offered.size() > 1 && wanted.empty()) {
        origin.launch.slips.push_back(
            {.problem =
                 {.id = "several-services",
                  .severity = Severity::Note,
                  .explanation = fmt::format(
                      "The text starts vLLM in {} places: {}. This verdict is for the first; --service picks another.",
                      offered.size(), fmt::join(setup.services, ", "))},
             .offset = origin.launch.offset});
    }
}

std::vector<Argument> argumentsOf(const Launch& launch, const Page& page) {
    std::vector<Argument> arguments;
    const Node& settings = launch.settings;
    for (std::size_t index = 0; index < settings.items.size(); ++index) {
        const Node& key = settings.keys[index];
        arguments.push_back({key.text(), page.placeOf(key.span.begin), launch.settingsKind,
                             key ? settings.items[index].toJson() : Json()});
    }
    for (const Word& word : launch.words) {
        arguments.push_back({word.text(), page.placeOf(word.span.begin)});
    }
    return arguments;
}

void readEnvironment(Origin& origin, Setup& setup) {
    for (const auto& [name, variable] : origin.launch.environment) {
        const std::string& value = variable.value.text;
        if (const std::string unset = firstUnset(value); unset.empty()) {
            // Whatever it was set from, a secret variable is exported as itself.
            setup.environment[name] = containsText(value, "<secret:") ? secretPlaceholder(name) : value;
        } else {
            const bool matters = name.starts_with("VLLM_") || name == kVisibleDevices;
            origin.launch.slips.push_back(
                {.problem = {.id = "unset-variable",
                             .severity = matters ? Severity::Warning : Severity::Note,
                             .explanation = fmt::format("{} has no value in the text, so {} is left out.", unset,
                                                        unset == name ? "it" : name)},
                 .offset = variable.definition.begin});
        }
    }
}

void addTextProblems(Origin& origin, const std::vector<YamlError>& yamlErrors) {
    Launch& launch = origin.launch;
    if (namesConfigFile(launch) && !launch.settings) {
        launch.slips.push_back(
            {.problem =
                 {.id = "config-file-missing",
                  .explanation =
                      "The file after --config is not in the text, so its flags are missing from the verdict. Add it."},
             .offset = launch.offset});
    }
    if (const std::string unset = firstUnset(launch.image.text); !unset.empty()) {
        launch.slips.push_back(
            {.problem = {.id = "unset-variable",
                         .explanation = unset + " has no value in the text, so the image is unknown."},
             .offset = launch.image.span().begin});
    }
    for (const YamlError& error : yamlErrors) {
        launch.slips.push_back(
            {.problem = {.id = "broken-yaml",
                         .explanation = "This part is not valid YAML and was left out: " + error.cause + "."},
             .offset = error.offset});
    }
    for (const Slip& slip : launch.slips) {
        Problem problem = slip.problem;
        problem.place = origin.page.placeOf(slip.offset);
        problem.explanation = withPlace(origin.page, problem.place, origin.concealer.text(problem.explanation));
        if (!slip.summary.empty()) {
            problem.mend = wordMend(problem.id, slip.summary, nullptr, textsOfWords(slip.lostWords));
        }
        origin.textProblems.push_back(std::move(problem));
    }
}

/// Finds the model elsewhere in the texts where the launch does not name it, or else says why there is none.
void settleModel(Origin& origin, Setup& setup, const std::vector<YamlError>& yamlErrors) {
    const std::size_t lastPart = setup.model.rfind('/') + 1;
    if (!setup.model.empty() && firstUnset(setup.model.substr(lastPart)).empty()) {
        return;
    }
    Setup logged;
    logged.words = origin.loggedWords.value_or(std::vector<Argument>{});
    parseWords(logged, origin);
    const std::string found =
        logged.model.empty() ? origin.concealer.text(origin.surroundings.loggedModel.value) : logged.model;
    if (!found.empty() || setup.modelConfig) {
        const Json named = setup.modelConfig ? setup.modelConfig->json.value("_name_or_path", Json()) : Json();
        origin.first.model = !found.empty()                     ? found
                             : named.is_string() && named != "" ? named.get<std::string>()
                                                                : "config.json";
        setup.model = origin.first.model;
        return;
    }
    if (!yamlErrors.empty()) {
        throw InputError(origin.page.errorAt(yamlErrors[0].offset, "not valid YAML: " + yamlErrors[0].cause));
    }
    for (const Problem& problem : setup.problems) {
        if (problem.severity != Severity::Note) {
            const std::string_view cause =
                std::string_view(problem.explanation)
                    .substr(problem.place ? withPlace(origin.page, problem.place, "").size() : 0);
            throw InputError(fmt::format("{}, line {}: the model is unknown. {}",
                                         origin.input.sources[problem.place.source].name, problem.place.line,
                                         cause.substr(0, std::min(cause.find(". "), cause.size() - 1))));
        }
    }
    if (setup.form != Form::None) {
        throw InputError(origin.page.errorAt(origin.launch.offset, "the launch names no model"));
    }
    if (setup.logged.error.empty()) {
        const auto& listed = origin.surroundings.listedGpus;
        const std::string lack =
            trimmed(origin.page.text()).empty() ? "it is empty: give"
            : listed.empty()                    ? "found no vLLM launch: give"
                             : origin.concealer.text(fmt::format("found the GPUs ({} x {}), but no vLLM launch: add",
                                                                 listed.size(), listed.begin()->second.name));
        throw NoLaunch(origin.page.errorAt(
            0, lack + " a command, a compose file, a manifest, a unit, a script, a log or a config.json"));
    }
}

}  // namespace

Origin::Origin(Input source, FlagSource tables)
    : input(std::move(source)), flags(std::move(tables)), page(input.sources) {}

Setup readSetup(Input input, FlagSource flags) {
    if (input.sources.empty()) {
        throw InputError("no set-up was given");
    }
    const auto origin = std::make_shared<Origin>(std::move(input), std::move(flags));
    const auto scan = scanPage(origin->page);
    origin->surroundings = std::move(scan->surroundings);
    for (Launch& launch : scan->launches) {
        origin->concealer.launch(launch);
        if (launch.form == Form::Log) {
            origin->loggedWords = argumentsOf(launch, origin->page);
        }
    }
    Setup setup;
    chooseLaunch(*origin, launchesOnOffer(std::move(scan->launches)), setup);
    setup.form = origin->launch.form;
    setup.words = argumentsOf(origin->launch, origin->page);
    setup.container = origin->launch.container;
    setup.container.rewriteTexts([&](const std::string& text) { return origin->concealer.text(text); });
    setup.drafterConfig = origin->surroundings.drafterConfig;
    setup.modelConfig = origin->surroundings.modelConfig;
    if (setup.form == Form::None && !setup.modelConfig) {
        setup.modelConfig = setup.drafterConfig;
    }
    setup.logged = origin->surroundings.logged;
    setup.logged.error = origin->concealer.text(setup.logged.error);
    readEnvironment(*origin, setup);
    settleMachine(*origin, setup);
    addTextProblems(*origin, scan->yamlErrors);
    parseWords(setup, *origin);
    settleModel(*origin, setup, scan->yamlErrors);
    origin->first = setup;
    setup.origin = origin;
    return setup;
}

Setup readSetup(std::string text, FlagSource flags, Overrides overrides) {
    return readSetup(Input{{{"the set-up", std::move(text)}}, std::move(overrides)}, std::move(flags));
}

}  // namespace headcheck
