#include <fmt/format.h>

#include "app/setup/text/placeholders.h"
#include "app/setup/text/quoting.h"
#include "app/setup/writers/plan.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

/// The model after what is already on the line, and each flag on a line of its own.
std::string continuedLines(const ExportPlan& plan,
                           const std::function<std::string(const std::vector<std::string>&)>& spell) {
    std::string text;
    for (const auto& group : plan.wordGroups()) {
        text += (text.empty() ? " " : " \\\n    ") + spell(group);
    }
    return text + "\n";
}

std::string installNote(const ExportPlan& plan) {
    std::string note;
    for (const auto& [name, version] : plan.installs) {
        note += fmt::format("# Needs: pip install {}\n", shellWord(name + "==" + version));
    }
    return note;
}

std::string volumeOption(const Mount& mount) {
    const std::string rest = ":" + mount.target + (mount.readOnly ? ":ro" : "");
    const bool home = mount.host.starts_with("~/");
    const bool here = mount.host.starts_with("./");
    return fmt::format("    -v {}{} \\\n",
                       home   ? "\"$HOME\""
                       : here ? "\"$PWD\""
                              : "",
                       shellWord(mount.host.substr(home || here ? 1 : 0) + rest));
}

std::string systemdWords(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        const std::string spelled = spellPieces(
            word, [](const std::string& text) { return replaceAll(text, "$", "$$"); },
            [](const std::string& name) { return "${" + name + "}"; });
        line += (line.empty() ? "" : " ") +
                replaceAll(word == ";" ? "\";\"" : quoteWord(spelled, Syntax::Systemd), "%", "%%");
    }
    return line;
}

}  // namespace

std::string writeServeScript(const ExportPlan& plan) {
    std::string text = plan.statement + installNote(plan) + plan.referenceNote("in the environment");
    for (const auto& [name, value] : plan.environment) {
        text += fmt::format("{}={} \\\n", name, shellWord(value));
    }
    return text + "vllm serve" + continuedLines(plan, shellWords);
}

std::string writeDockerRun(const ExportPlan& plan) {
    std::string text = plan.statement + plan.referenceNote("in the environment");
    // CUDA_VISIBLE_DEVICES counts among the container's cards, so that needs all of them.
    text += fmt::format("docker run --rm --gpus {} --ipc=host {} \\\n",
                        plan.environment.contains("CUDA_VISIBLE_DEVICES") ? "all" : std::to_string(plan.gpus),
                        plan.loopbackOnly ? "--network=host" : fmt::format("-p {}:{}", plan.hostPort, plan.port));
    text +=
        fmt::format("    --health-cmd {} --health-start-period 15m \\\n", shellWord(shellWords(healthCommand(plan))));
    text += volumeOption({plan.cacheOnHost, kCacheInImage});
    for (const Mount& mount : plan.mounts) {
        text += volumeOption(mount);
    }
    for (const auto& [name, value] : plan.environment) {
        text += fmt::format("    -e {} \\\n",
                            value == secretPlaceholder(name) ? shellWord(name) : shellWord(name + "=" + value));
    }
    if (const std::vector<std::string> entrypoint = installingEntrypoint(plan); !entrypoint.empty()) {
        text += fmt::format("    --entrypoint {} {} {}", entrypoint[0], shellWord(plan.image),
                            shellWords({entrypoint.begin() + 1, entrypoint.end()}));
    } else {
        text += "    " + shellWord(plan.image);
    }
    return text + " \\\n   " + continuedLines(plan, shellWords);
}

std::string writeSystemdUnit(const ExportPlan& plan) {
    std::string text =
        plan.statement + installNote(plan) +
        "[Unit]\nDescription=vLLM server\nWants=network-online.target\nAfter=network-online.target\n\n[Service]\n";
    if (!plan.references().empty()) {
        text += plan.referenceNote("in this file") + "EnvironmentFile=/etc/default/vllm\n";
    }
    for (const auto& [name, value] : plan.environment) {
        if (value != secretPlaceholder(name)) {
            text += "Environment=" + replaceAll(quoteWord(name + "=" + value, Syntax::Systemd), "%", "%%") + "\n";
        }
    }
    text += "# If vLLM is in a virtual environment, give the full path of its vllm in place of env.\n";
    text += "ExecStart=/usr/bin/env vllm serve" + continuedLines(plan, systemdWords);
    text += fmt::format("ExecStartPost=/bin/sh -c 'until {}; do sleep 5; done'\n", shellWords(healthCommand(plan)));
    return text +
           "TimeoutStartSec=30min\nRestart=on-failure\nRestartSec=10\nLimitNOFILE=65536\n\n[Install]\nWantedBy=multi-"
           "user.target\n";
}

}  // namespace headcheck::pasted
