#include <fmt/format.h>

#include <algorithm>

#include "app/setup/edits/layout.h"
#include "app/setup/readers/command.h"
#include "app/setup/text/placeholders.h"
#include "app/setup/text/regex.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

bool looksLikeVllm(const ContainerSpec& spec, const std::vector<Word>& words) {
    static const Regex otherServer(
        R"(sglang|llama\.cpp|text-generation-inference|tensorrt|ollama|lmdeploy|router|litellm)");
    static const Regex ownFlag(
        R"(\A--(?:max.model.len|tensor.parallel.size|gpu.memory.utilization|speculative.config|max.num.seqs))");
    if (otherServer.occursIn(spec.image.text)) {
        return false;
    }
    return containsText(lowerCase(spec.image.text), "vllm") ||
           std::ranges::any_of(words, [](const Word& word) { return ownFlag.occursIn(word.text()); });
}

/// The image's entry point is `vllm serve` already, so a command that names a program goes to it as arguments.
Slip repeatedCommand(const ContainerSpec& spec, const Launch& launch, const Page& page) {
    const auto own = std::ranges::find_if(spec.command, [&](const Word& word) {
        return !launch.words.empty() && word.span.begin == launch.words[0].span.begin;
    });
    const std::string_view option = spec.form == Form::Docker       ? "--entrypoint"
                                    : spec.form == Form::Compose    ? "entrypoint:"
                                    : spec.form == Form::Kubernetes ? "command:"
                                                                    : "ENTRYPOINT";
    Slip slip{.problem = {.id = "command-repeats-entry-point", .severity = Severity::Blocker},
              .offset = spec.command[0].span.begin};
    slip.problem.explanation = fmt::format(
        "This image runs `vllm serve` by itself, and would get `{}` as the model. Give only the model and the flags, "
        "or set {}.",
        spec.command[0].text(), option);
    if (own != spec.command.end() && own != spec.command.begin()) {
        slip.summary = "leave out the words before the model";
        slip.edits = removal(page, {spec.command[0].span.begin, (own - 1)->span.end});
    }
    return slip;
}

void notePatches(const ContainerSpec& spec, Launch& launch) {
    for (const Mount& mount : spec.container.mounts) {
        if (containsText(mount.target, "-packages/vllm")) {
            launch.slips.push_back(
                {.problem = {.id = "patched-vllm",
                             .severity = Severity::Warning,
                             .explanation =
                                 fmt::format("A mount replaces {} in the image. The verdict is for vLLM as released.",
                                             mount.target.substr(mount.target.find("-packages/") + 10))},
                 .offset = spec.image.span().begin});
            return;
        }
    }
}

bool dockerOptionTakesValue(const std::string& option) {
    static const Regex alone(
        R"(\A(?:-[ditPq]+|--(?:rm|rmi|detach|interactive|tty|privileged|init|read-only|replace|quiet|)"
        R"(no-healthcheck|no-hosts|publish-all|oom-kill-disable|sig-proxy|env-host|tls-verify|)"
        R"(disable-content-trust|use-api-socket))\z)");
    return !alone.occursIn(option);
}

void readGpusOption(const Traced& value, ContainerSpec& spec) {
    static const Regex devices(R"(device=((?:\d+|(?:GPU|MIG)-[\w-]+|<unset:\w+>)(?:,(?:\d+|(?:GPU|MIG)-[\w-]+))*))");
    static const Regex count(R"((?:\A"?|count=)(\d+))");
    const auto factOf = [&](const Regex::Match& match) {
        return Fact{std::string(match[1]), value.substr(match.end - match[1].size(), match[1].size()).span(), true};
    };
    if (const auto match = devices.find(value.text)) {
        spec.devices = factOf(*match);
    } else if (const auto number = count.find(value.text)) {
        spec.gpuCount = factOf(*number);
    }
}

void readDockerOption(const std::string& option, const Traced& value, Span span, const Scope& outside, Scan& scan,
                      ContainerSpec& spec) {
    static const Regex source(R"((?:\A|,)(?:source|src)=([^,]+))");
    static const Regex target(R"((?:\A|,)(?:target|dst|destination)=([^,]+))");
    static const Regex readOnly(R"((?:\A|,)(?:ro|readonly)(?:=true)?(?:,|\z))");
    if (option == "-e" || option == "--env") {
        addVariableWord(spec.environment, value, span, outside);
    } else if (option == "--env-file") {
        spec.environment.insert(scan.envFile().begin(), scan.envFile().end());
    } else if (option == "--name") {
        spec.name = value.text;
    } else if (option == "--gpus") {
        readGpusOption(value, spec);
    } else if (option == "--device" && value.text.starts_with("nvidia.com/gpu=") && !value.text.ends_with("=all")) {
        spec.devices.value += (spec.devices ? "," : "") + value.text.substr(value.text.find('=') + 1);
    } else if (option == "--entrypoint") {
        const Node list = value.text.starts_with('[') ? readLiteral(value, scan.budget) : Node{};
        spec.entrypoint.emplace();
        for (const Node& item : list ? list.items : std::vector<Node>{{.scalar = value}}) {
            if (!item.text().empty()) {
                spec.entrypoint->push_back({item.scalar, item.scalar.span()});
            }
        }
    } else if ((option == "-p" || option == "--publish") && !spec.container.hostPort) {
        spec.container.hostPort = hostPortOf(value.text);
    } else if (const auto mount = option == "-v" || option == "--volume" ? mountOf(value.text) : std::nullopt) {
        spec.container.mounts.push_back(*mount);
    } else if (option == "--mount" && source.occursIn(value.text) && target.occursIn(value.text)) {
        spec.container.mounts.push_back({std::string((*source.find(value.text))[1]),
                                         std::string((*target.find(value.text))[1]), readOnly.occursIn(value.text)});
    }
}

}  // namespace

bool isOfficialImage(const std::string& image) {
    static const Regex official(R"((?:\A|/)vllm/vllm-openai(?:-\w+)?(?:[:@]|\z))");
    return official.occursIn(image);
}

std::optional<Mount> mountOf(const std::string& text) {
    static const Regex mount(R"((?s)\A(.+?):(/[^:]*)(?::([\w,]+))?\z)");
    const auto match = mount.find(text);
    if (!match) {
        return std::nullopt;
    }
    return Mount{std::string((*match)[1]), std::string((*match)[2]), containsText((*match)[3], "ro")};
}

std::optional<int> hostPortOf(const std::string& text) {
    static const Regex port(R"((?:\A|:)(\d{1,5}):\d+(?:/tcp)?\z)");
    const auto match = port.find(text);
    return match ? std::optional<int>(parseInteger((*match)[1])) : std::nullopt;
}

std::optional<std::size_t> findDockerRun(const std::vector<Word>& words) {
    static const Regex program(R"((?:\A|[/\\])(?:(?:nvidia-)?docker|podman|nerdctl)(?:\.exe)?\z)");
    for (std::size_t index = 0; index + 1 < words.size(); ++index) {
        const std::size_t verb = index + (words[index + 1].text() == "container" ? 2 : 1);
        if (verb < words.size() && (words[verb].text() == "run" || words[verb].text() == "create") &&
            program.occursIn(words[index].text())) {
            return verb;
        }
    }
    return std::nullopt;
}

ContainerSpec readDockerRun(const std::vector<Word>& words, std::size_t run, const Variables& environment, Scan& scan) {
    static const Regex option(R"(\A(?:(--[\w-]+)=|-[ditPq]*([a-ce-hj-pr-su-z])=?(?=.)))");
    static const Regex dockerWord(
        R"(\A(?:-[edpv]|--(?:gpus|name|ipc|rm|env|volume|shm-size)\b.*|\S*vllm-openai\S*)\z)");
    const Scope outside{.variables = environment};
    ContainerSpec spec;
    std::size_t index = run + 1;
    for (; index < words.size(); ++index) {
        const Word& word = words[index];
        if (!word.text().starts_with('-')) {
            // A variable with no value, in front of more of docker's own words, is not the image.
            if (word.text().starts_with("<unset:") && index + 1 < words.size() &&
                dockerWord.occursIn(words[index + 1].text())) {
                continue;
            }
            break;
        }
        if (const auto match = option.find(word.text())) {
            const std::string name = (*match)[1].empty() ? "-" + std::string((*match)[2]) : std::string((*match)[1]);
            readDockerOption(name, word.value.substr(match->end), word.span, outside, scan, spec);
        } else if (dockerOptionTakesValue(word.text()) && ++index < words.size()) {
            const std::string name = word.text().starts_with("--") ? word.text() : std::string{'-', word.text().back()};
            readDockerOption(name, words[index].value, {word.span.begin, words[index].span.end}, outside, scan, spec);
        }
    }
    if (index < words.size()) {
        spec.image = words[index].value;
        spec.command.assign(words.begin() + index + 1, words.end());
        spec.addVariable = [last = words[index - 1]](const Page& page, const std::string& name,
                                                     const std::string& value) {
            return insertion(page, last, {"-e", name + "=" + value});
        };
    }
    return spec;
}

std::vector<Launch> launchesOfContainer(const ContainerSpec& spec, Scan& scan, int depth) {
    static const Regex program(R"((?:\A|/)(?:(?:ba)?sh|python[\d.]*|sleep|tail|ray|vllm|nvidia-smi)\z)");
    std::vector<Word> words = spec.entrypoint.value_or(std::vector<Word>{});
    words.insert(words.end(), spec.command.begin(), spec.command.end());
    std::vector<Launch> launches = launchesOfCommand(words, spec.environment, scan, depth + 1);
    bool repeats = !launches.empty();
    const bool ownEntrypoint = spec.entrypoint && !words.empty() && program.occursIn(words[0].text());
    if (launches.empty() && !ownEntrypoint && !spec.command.empty() && !program.occursIn(spec.command[0].text()) &&
        looksLikeVllm(spec, words)) {
        repeats = spec.command[0].text() == "serve";
        launches.push_back({.offset = spec.command[0].span.begin,
                            .words = {spec.command.begin() + (repeats ? 1 : 0), spec.command.end()},
                            .environment = spec.environment});
    }
    for (Launch& launch : launches) {
        launch.form = spec.form;
        launch.name = spec.name;
        launch.image = spec.image;
        launch.container = spec.container;
        launch.container.image = spec.image.text;
        launch.gpu = spec.gpu;
        launch.gpuCount = spec.gpuCount;
        launch.devices = spec.devices;
        launch.addVariable = spec.addVariable;
        if (repeats && !spec.entrypoint && isOfficialImage(spec.image.text)) {
            launch.slips.push_back(repeatedCommand(spec, launch, scan.page));
        }
        notePatches(spec, launch);
    }
    return launches;
}

}  // namespace headcheck::pasted
