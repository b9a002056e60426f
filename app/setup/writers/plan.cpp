#include "app/setup/writers/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/setup/arguments/values.h"
#include "app/setup/origin.h"
#include "app/setup/readers/command.h"
#include "app/setup/readers/versions.h"
#include "app/setup/text/placeholders.h"
#include "app/setup/text/regex.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

int positiveOr(const Json& value, int fallback) {
    return value.is_number_integer() && value > 0 && value < 65536 ? value.get<int>() : fallback;
}

/// The operator's own image if it is that of the release, and else vLLM's.
std::string imageFor(const Setup& setup, const std::string& release) {
    static const Regex published(R"(\Av?(\d+\.\d+\.\d+(?:\.post\d+)?)\z)");
    const auto own = published.find(setup.vllm);
    const std::string version = own ? std::string((*own)[1]) : release;
    const std::string& image = setup.container.image;
    const bool fits =
        isOfficialImage(image) && releaseOfImage(TracedView(image, 1).copy(0, image.size())).value == version;
    return fits ? image : "vllm/vllm-openai:" + (version.empty() ? "latest" : "v" + version);
}

/// Gives a model in a local folder a mount, and returns its path in the container.
std::string mounted(const Setup& setup, const std::string& path, std::vector<Mount>& mounts) {
    const bool local =
        path.starts_with('/') || path.starts_with("./") || path.starts_with("../") || path.starts_with("~/");
    if (!local || setup.onHost(path) != path || !setup.container.image.empty()) {
        return path;
    }
    const std::string folder = path.substr(0, path.find_last_not_of('/') + 1);
    mounts.push_back({folder,
                      path.starts_with('/')
                          ? folder
                          : "/models" + folder.substr(folder.rfind('/') == std::string::npos ? 0 : folder.rfind('/')),
                      true});
    return path.starts_with('/') ? path : mounts.back().target;
}

}  // namespace

ExportPlan::ExportPlan(const Setup& setup, const std::string& release, bool inContainer)
    : flags(setup.origin ? &setup.origin->flags(setup.vllm) : nullptr),
      args(setup.args),
      unknownWords(setup.unknownWords),
      environment(setup.environment),
      image(imageFor(setup, release)) {
    const auto place = [&](const std::string& path) {
        return inContainer ? mounted(setup, path, mounts) : setup.onHost(path);
    };
    for (const Mount& mount : setup.container.mounts) {
        if (mount.target == kCacheInImage) {
            cacheOnHost = mount.host;
        } else {
            mounts.push_back(mount);
        }
    }
    model = place(setup.model);
    if (!setup.drafter().empty()) {
        (setup.arg("spec-model").is_string() ? args["spec-model"] : args["speculative-config"]["model"]) =
            place(setup.drafter());
    }
    if (const auto home = environment.find("HF_HOME");
        home != environment.end() && setup.container.image.empty() == inContainer) {
        home->second = inContainer ? home->second : setup.onHost(home->second);
        if (inContainer && home->second.starts_with('/')) {
            mounts.push_back({home->second, home->second});
        }
    }
    for (const auto& [name, pin] : setup.origin ? setup.origin->surroundings.packages : std::map<std::string, Fact>{}) {
        if (pin.editable && setup.packages.contains(name)) {
            installs[name] = setup.packages.at(name);
        }
    }
    for (const Change& change : setup.changes) {
        if (change.kind == Change::Kind::Package && setup.packages.contains(change.name)) {
            installs[change.name] = setup.packages.at(change.name);
        }
    }
    int needed = 1;
    for (const std::string_view flag : {"tensor-parallel-size", "pipeline-parallel-size", "data-parallel-size"}) {
        needed = std::min(needed * positiveOr(setup.arg(flag), 1), 4096);
    }
    gpus = setup.gpus.value_or(needed);
    port = positiveOr(setup.arg("port"), port);
    hostPort = setup.container.hostPort.value_or(port);
    loopbackOnly = setup.arg("host") == "127.0.0.1" || setup.arg("host") == "localhost";

    const bool tagSaysIt = inContainer && containsText(image, ":v" + setup.vllm);
    statement =
        statementOf({tagSaysIt ? "" : setup.vllm, setup.gpu, inContainer ? std::nullopt : setup.gpus, setup.packages});
    statement += statement.empty() ? "" : "\n";
}

std::vector<std::vector<std::string>> ExportPlan::wordGroups() const {
    std::vector<std::vector<std::string>> groups;
    if (!model.empty()) {
        groups.push_back({model.starts_with('-') ? "--model=" + model : model});
    }
    for (const std::string& word : unknownWords) {
        if (groups.empty() || word.starts_with('-') || &word == unknownWords.data()) {
            groups.emplace_back();
        }
        groups.back().push_back(word);
    }
    for (const auto& [name, value] : args.items()) {
        groups.push_back(wordsOfFlag(name, value, flags == nullptr ? nullptr : flags->find(name)));
    }
    std::erase_if(groups, [](const auto& group) { return group.empty(); });
    return groups;
}

std::set<std::string> ExportPlan::references() const {
    std::set<std::string> names;
    const auto collect = [&](const std::string& text) {
        spellPieces(
            text, [](const std::string&) { return ""; },
            [&](const std::string& name) { return *names.insert(name).first; });
    };
    for (const auto& group : wordGroups()) {
        std::ranges::for_each(group, collect);
    }
    for (const auto& [name, value] : environment) {
        collect(value);
    }
    return names;
}

std::string ExportPlan::referenceNote(std::string_view where) const {
    const std::set<std::string> names = references();
    return names.empty() ? "" : fmt::format("# Set {} {}.\n", fmt::join(names, ", "), where);
}

std::string spellPieces(const std::string& text, const std::function<std::string(const std::string&)>& literal,
                        const std::function<std::string(const std::string&)>& reference) {
    std::string out;
    for (const Piece& piece : piecesOf(text)) {
        out += piece.kind == Piece::Kind::Text ? literal(piece.text) : reference(variableName(piece.text));
    }
    return out;
}

std::string shellWord(const std::string& text) {
    return spellPieces(
        text, [](const std::string& piece) { return quoteWord(piece, Syntax::Shell); },
        [](const std::string& name) { return "\"$" + name + "\""; });
}

std::string shellWords(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "" : " ") + shellWord(word);
    }
    return line;
}

std::string shellAssignments(const ExportPlan& plan) {
    std::string text;
    for (const auto& [name, value] : plan.environment) {
        text += fmt::format("{}={} ", name, shellWord(value));
    }
    return text;
}

std::vector<std::string> installingEntrypoint(const ExportPlan& plan) {
    std::vector<std::string> install{"pip", "install"};
    for (const auto& [name, version] : plan.installs) {
        install.push_back(fmt::format("{}=={}", name, version));
    }
    if (plan.installs.empty()) {
        return {};
    }
    return {"bash", "-c", shellWords(install) + " && exec vllm serve \"$@\"", "--"};
}

std::vector<std::string> healthCommand(const ExportPlan& plan) {
    const bool secure = plan.args.contains("ssl-certfile");
    return {"curl", secure ? "-fsk" : "-fs",
            fmt::format("{}://localhost:{}/health", secure ? "https" : "http", plan.port)};
}

}  // namespace headcheck::pasted
