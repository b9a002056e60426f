#include <fmt/format.h>

#include <algorithm>

#include "app/setup/text/quoting.h"
#include "app/setup/writers/plan.h"
#include "app/setup/writers/spelling.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

std::string unitWords(const std::vector<std::string>& words) {
    std::string line;
    for (std::string word : words) {
        // %h would be root's, whatever the unit's user.
        if (const std::size_t home = homeFolderIn(word); home != std::string::npos) {
            word.replace(home, 1, "<unset:HOME>");
        }
        const std::string spelled = spellPieces(
            word, [](const std::string& text) { return replaceAll(text, "$", "$$"); },
            [](const std::string& name) { return "${" + name + "}"; });
        line += (line.empty() ? "" : " ") +
                replaceAll(word == ";" ? "\";\"" : quoteWord(spelled, Syntax::Systemd), "%", "%%");
    }
    return line;
}

std::string unitSetting(std::string_view name, const std::string& value) {
    return value.empty() ? ""
                         : fmt::format("{}={}\n", name, replaceAll(printable(replaceAll(value, "\n", " ")), "%", "%%"));
}

bool isAbsolute(const std::string& path) {
    return path.starts_with('/') && !hasPlaceholder(path);
}

/// What the unit says of a process of the host, and the words that start it.
std::string settingsOfProcess(ExportPlan& plan, std::vector<std::vector<std::string>>& lines) {
    const Container& around = plan.around;
    std::string text;
    if (isAbsolute(around.folder)) {
        text += unitSetting("WorkingDirectory", around.folder);
    } else {
        text += "WorkingDirectory=-~\n";
        if (!around.folder.empty()) {
            plan.notes.push_back(fmt::format("Set WorkingDirectory to the full path of {}.", around.folder));
        }
    }
    if (around.option("security-opt").value_or("").starts_with("no-new-privileges")) {
        text += "NoNewPrivileges=yes\n";
    }
    for (const std::string& file : around.variableFiles) {
        const std::size_t mark = file.starts_with('-') ? 1 : 0;
        const std::string path = file.substr(mark);
        const std::string placed = isAbsolute(path) ? path : "/etc/vllm/" + path.substr(path.rfind('/') + 1);
        text += unitSetting("EnvironmentFile", file.substr(0, mark) + placed);
        if (placed != path) {
            plan.notes.push_back(fmt::format("Copy {} to {}, as NAME=value lines without `export`.", path, placed));
        }
    }
    lines = {{"/usr/bin/env"}};
    for (const auto& [name, value] : plan.environment) {
        // Only a command's words can refer to a variable.
        if (homeFolderIn(value) == 0 || (hasPlaceholder(value) && !isReferenceTo(value, name))) {
            lines[0].push_back(name + "=" + value);
        } else if (!hasPlaceholder(value)) {
            text += "Environment=" + replaceAll(quoteWord(name + "=" + value, Syntax::Systemd), "%", "%%") + "\n";
        }
    }
    if (around.program.empty()) {
        text += "# If vLLM is in a virtual environment, give the full path of its vllm.\n";
    }
    lines[0].insert(lines[0].end(), {around.program.empty() ? "vllm" : around.program, "serve"});
    return text;
}

/// A shell command ran as whoever typed it, and a unit without a user would run as root.
std::string userOfUnit(ExportPlan& plan, const std::string& command) {
    const std::string user = plan.inContainer || hasPlaceholder(plan.around.user) ? "" : plan.around.user;
    if (user.empty() && (!plan.inContainer || containsText(command, "${HOME}"))) {
        plan.notes.emplace_back("Set User to the account that runs the server.");
        return "User=vllm\n";
    }
    const std::size_t colon = std::min(user.find(':'), user.size());
    return unitSetting("User", user.substr(0, colon)) +
           unitSetting("Group", user.substr(std::min(colon + 1, user.size())));
}

}  // namespace

std::string writeSystemdUnit(ExportPlan& plan) {
    std::vector<std::vector<std::string>> lines;
    std::vector<std::string> health = plan.healthCommand();
    std::string settings;
    std::string after = "network-online.target";
    if (plan.inContainer) {
        Container& around = plan.around;
        std::erase_if(around.options, [](const DockerOption& option) { return option.name == "restart"; });
        if (!around.option("name")) {
            around.options.push_back({"name", "vllm"});
        }
        lines = dockerRunLines(plan);
        lines[0].insert(lines[0].begin(), "/usr/bin/env");
        if (!health.empty()) {
            health.insert(health.begin(), {around.engine, "exec", around.option("name").value_or("")});
        }
        after += around.engine == "docker" ? " docker.service" : "";
    } else {
        settings = settingsOfProcess(plan, lines);
    }
    std::string command;
    for (const auto& line : lines) {
        command += (command.empty() ? "" : " \\\n    ") + unitWords(line);
    }
    bool first = true;
    for (const auto& group : plan.wordGroups()) {
        command += (std::exchange(first, false) ? " " : " \\\n    ") + unitWords(group);
    }
    if (!isAbsolute(plan.around.folder) && (containsText(command, " ./") || containsText(command, " ../"))) {
        plan.notes.emplace_back("Set WorkingDirectory to the folder that the relative paths start at.");
    }
    plan.noteReferences(fmt::format("in {}", kUnitVariables));
    const std::vector<std::string> references = plan.references();
    std::string text = fmt::format("[Unit]\nDescription=vLLM server\nWants={0}\nAfter={0}\n\n[Service]\n", after);
    text += userOfUnit(plan, command) + unitSetting("EnvironmentFile", references.empty() ? "" : kUnitVariables);
    if (references.empty() && !plan.flagVariables.empty()) {
        text += fmt::format("EnvironmentFile=-{}\n", kUnitVariables);
    }
    text += unitGuard(references) + settings + "ExecStart=" + command + plan.flagsOfVariables() + "\n";
    if (!health.empty()) {
        text += fmt::format(
                    R"(ExecStartPost=/bin/sh -c 'until "$$@"; do kill -0 "$$MAINPID" || exit 1; sleep 5; done' sh {})",
                    unitWords(health)) +
                "\n";
    }
    return text +
           "TimeoutStartSec=30min\nRestart=on-failure\nRestartSec=10\nLimitNOFILE=65536\n\n[Install]\nWantedBy=multi-"
           "user.target\n";
}

}  // namespace headcheck::pasted
