#include "app/setup/launches.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "app/setup/open_values.h"
#include "app/setup/read.h"
#include "app/setup/readers/replies.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

constexpr std::size_t kMostLaunches = 256;

bool isRepeat(const Launch& launch, const Launch& other) {
    const auto valueOf = [](const auto& entry) { return std::tie(entry.first, entry.second.value.text); };
    return other.name == launch.name && other.image.text == launch.image.text &&
           std::ranges::equal(other.words, launch.words, {}, &Word::text, &Word::text) &&
           other.settings.toJson() == launch.settings.toJson() &&
           std::ranges::equal(other.environment, launch.environment, {}, valueOf, valueOf);
}

/// Each `--config` gets the file of that name, or else the first.
void joinConfigFiles(std::vector<Launch>& launches, const Page& page) {
    std::vector<const Launch*> files;
    for (const Launch& launch : launches) {
        if (launch.form == Form::Yaml) {
            files.push_back(&launch);
        }
    }
    for (Launch& launch : launches) {
        const auto path = configFileOf(launch);
        if (!path || files.empty()) {
            continue;
        }
        const auto named = std::ranges::find_if(files, [&](const Launch* file) {
            return page.nameOf(page.placeOf(file->offset)).ends_with(path->substr(path->rfind('/') + 1));
        });
        launch.settings = (named == files.end() ? files[0] : *named)->settings;
        // The comment in a configuration file is not a launch of its own.
        launch.form = launch.form == Form::Serve ? Form::Yaml : launch.form;
    }
}

/// Those of the best rank, without repeats. One that does not run counts only if none beside it does.
std::vector<Launch> launchesOnOffer(std::vector<Launch> launches, const Page& page) {
    joinConfigFiles(launches, page);
    Rank best = Rank::Comment;
    for (const Launch& launch : launches) {
        best = std::max(best, launch.rank);
    }
    std::erase_if(launches, [&](const Launch& launch) { return launch.rank < best; });
    const auto scriptOf = [](const Launch& launch) {
        return launch.form == Form::Serve || launch.form == Form::Docker ? "" : launch.name;
    };
    std::set<std::string> running;
    for (const Launch& launch : launches) {
        if (launch.runs) {
            running.insert(scriptOf(launch));
        }
    }
    std::vector<Launch> offered;
    for (Launch& launch : launches) {
        const auto same = [&](const Launch& other) { return isRepeat(launch, other); };
        if ((launch.runs || !running.contains(scriptOf(launch))) && std::ranges::none_of(offered, same)) {
            offered.push_back(std::move(launch));
        }
        if (offered.size() > kMostLaunches) {
            throw InputError(page.errorAt(offered.back().offset, fmt::format("more than {} launches", kMostLaunches)));
        }
    }
    return offered;
}

/// Of a bug thread, only the first post that holds a launch.
std::unique_ptr<Scan> scanFirstPost(Origin& origin, const Overrides& given) {
    for (const std::size_t start : startsOfReplies(origin.page)) {
        const Page whole = origin.page;
        origin.page.leaveOutFrom(start);
        auto scan = scanPage(origin.page, given);
        const int source = origin.page.placeOf(start).source;
        if (std::ranges::any_of(scan->launches, [&](const Launch& launch) {
                return launch.rank >= Rank::Log && origin.page.placeOf(launch.offset).source == source;
            })) {
            origin.repliesOffset = start;
            return scan;
        }
        origin.page = whole;
    }
    return scanPage(origin.page, given);
}

/// Among those that name the logged model, the last one before the log.
std::size_t ownerOfLog(const std::vector<Launch>& launches, const Origin& origin) {
    const Surroundings& around = origin.surroundings;
    const std::string& model = around.loggedModel.value;
    const auto namesModel = [&](const Launch& launch) {
        const auto isModel = [&](const Word& word) {
            return word.text() == model || word.text() == "--model=" + model;
        };
        return !model.empty() &&
               (launch.settings["model"].text() == model || std::ranges::any_of(launch.words, isModel));
    };
    const bool anyNamesIt = std::ranges::any_of(launches, namesModel);
    const int source = origin.page.placeOf(around.logOffset).source;
    std::optional<std::size_t> owner;
    for (std::size_t index = 0; index < launches.size(); ++index) {
        const Launch& launch = launches[index];
        const bool precedes = launch.offset < around.logOffset && origin.page.placeOf(launch.offset).source == source;
        if ((!anyNamesIt || namesModel(launch)) && (!owner || precedes)) {
            owner = index;
        }
    }
    return owner.value_or(0);
}

}  // namespace

Launches::Launches(Input input, FlagSource flags, const std::map<std::string, std::string>& tried)
    : common(std::move(input), std::move(flags)) {
    Overrides given = common.input.overrides;
    given.choices.insert(tried.begin(), tried.end());
    const auto scan = scanFirstPost(common, given);
    common.surroundings = std::move(scan->surroundings);
    common.given = std::move(scan->given);
    for (Launch& launch : scan->launches) {
        fillInGivenValues(launch, common.given.variables);
        common.concealer.launch(launch);
        if (launch.form == Form::Log) {
            common.loggedWords = argumentsOf(launch, common.page);
        }
    }
    all = launchesOnOffer(std::move(scan->launches), common.page);
    for (const Launch& launch : all) {
        const bool unique = !launch.name.empty() && std::ranges::count(all, launch.name, &Launch::name) == 1;
        names.push_back(unique ? launch.name : common.page.describe(common.page.placeOf(launch.offset)));
    }
    guesses = std::move(scan->guesses);
    for (Slip& slip : guesses) {
        Guess& guess = *slip.problem.guess;
        guess.settled = guess.settled && !tried.contains(guess.subject);
    }
    yamlErrors = std::move(scan->yamlErrors);
}

std::optional<std::size_t> Launches::chosen() const {
    const std::string& own = common.input.overrides.service;
    const std::string& wanted = own.empty() ? common.surroundings.stated.service : own;
    if (wanted.empty()) {
        return std::nullopt;
    }
    const auto named = std::ranges::find_if(names, [&](const std::string& name) {
        return name == wanted || name.starts_with(wanted + "/") || name.ends_with("/" + wanted);
    });
    const std::size_t index = named != names.end() ? named - names.begin() : parseInteger(wanted).value_or(0) - 1;
    if (index >= all.size()) {
        throw ServiceNotFound(common.page.errorAt(
            0, fmt::format("no service is named {}; there {}: {}", wanted, all.size() == 1 ? "is" : "are",
                           all.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")))));
    }
    return index;
}

std::shared_ptr<Origin> Launches::originOf(std::size_t index) const {
    auto origin = std::make_shared<Origin>(common);
    origin->launch = index < all.size() ? all[index] : Launch{.form = Form::None};
    origin->index = index;
    std::ranges::transform(all, std::back_inserter(origin->offsets), &Launch::offset);
    for (const std::size_t guess : origin->launch.guesses) {
        origin->launch.slips.push_back(guesses[guess]);
    }
    if (all.size() > 1 && ownerOfLog(all, common) != index) {
        Surroundings& around = origin->surroundings;
        around.logged = {};
        around.loggedModel = {};
        around.loggedRelease.clear();
        origin->loggedWords.reset();
    }
    return origin;
}

}  // namespace headcheck::pasted
