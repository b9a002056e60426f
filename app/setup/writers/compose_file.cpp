#include <fmt/format.h>

#include <algorithm>

#include "app/setup/docker_options.h"
#include "app/setup/text/quoting.h"
#include "app/setup/writers/plan.h"
#include "app/setup/writers/spelling.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

std::string composeString(const std::string& text) {
    return yamlString(
        spellPieces(text, [](const std::string& piece) { return replaceAll(piece, "$", "$$"); }, requiredVariable));
}

std::string composeEntry(std::string_view key, const std::string& value) {
    return value.empty() ? "" : fmt::format("    {}: {}\n", key, composeString(value));
}

std::string composeList(std::string_view key, const std::vector<std::string>& items) {
    std::string text = items.empty() ? "" : fmt::format("    {}:\n", key);
    for (const std::string& item : items) {
        text += fmt::format("      - {}\n", composeString(item));
    }
    return text;
}

std::string composeOptions(ExportPlan& plan) {
    std::map<std::string_view, std::vector<std::string>> values;
    for (const DockerOption& option : plan.around.options) {
        if (option.value.starts_with("service:")) {
            plan.leftOut.push_back(fmt::format("the {} of the {}", option.name, replaceAll(option.value, ":", " ")));
        } else {
            values[option.name].push_back(option.value);
        }
    }
    values.emplace("restart", std::vector<std::string>{"unless-stopped"});
    std::string text;
    for (const SharedOption& option : kSharedOptions) {
        if (const std::vector<std::string>& given = values[option.docker]; !given.empty()) {
            text += option.values == SharedOption::Values::None      ? fmt::format("    {}: true\n", option.compose)
                    : option.values == SharedOption::Values::Several ? composeList(option.compose, given)
                    : parseNumber(given.back()) ? fmt::format("    {}: {}\n", option.compose, given.back())
                                                : composeEntry(option.compose, given.back());
        }
    }
    text += values["ulimit"].empty() ? "" : "    ulimits:\n";
    for (const std::string& limit : values["ulimit"]) {
        const std::vector<std::string_view> bounds = splitAt(std::string_view(limit).substr(limit.find('=') + 1), ':');
        text += fmt::format("      {}: {{soft: {}, hard: {}}}\n", yamlString(limit.substr(0, limit.find('='))),
                            parseInteger(bounds.front()).value_or(-1), parseInteger(bounds.back()).value_or(-1));
    }
    return text;
}

std::string composeVariables(const ExportPlan& plan) {
    std::vector<std::string> files = plan.around.variableFiles;
    for (std::string& file : files) {
        file.erase(0, file.starts_with('-') ? 1 : 0);
    }
    std::string entries;
    for (const auto& [name, value] : plan.environment) {
        entries += fmt::format("      {}: {}\n", yamlString(name), composeString(value));
    }
    for (const std::string& name : plan.passedOn) {
        entries += fmt::format("      {}:\n", yamlString(name));
    }
    return composeList("env_file", files) + (entries.empty() ? "" : "    environment:\n" + entries);
}

std::string composeGpus(const ExportPlan& plan) {
    const Container& around = plan.around;
    if (around.gpus == Container::Gpus::None) {
        return "";
    }
    std::vector<std::string> devices;
    for (const std::string_view device : splitAt(around.devices, ',')) {
        devices.push_back(doubleQuoted(spellPieces(std::string(device), std::identity(), requiredVariable)));
    }
    return fmt::format(
        "    deploy:\n      resources:\n        reservations:\n          devices:\n            - driver: nvidia\n"
        "              {}\n              capabilities: [gpu]\n",
        !around.devices.empty()               ? fmt::format("device_ids: [{}]", fmt::join(devices, ", "))
        : around.gpus == Container::Gpus::All ? "count: all"
                                              : fmt::format("count: {}", plan.gpus));
}

/// With its name, a volume is the one that Docker already has.
std::string composeDeclarations(const Container& around) {
    std::set<std::string> volumes;
    for (const Volume& volume : around.volumes) {
        volumes.insert(volume.kind == Volume::Kind::OfProject
                           ? fmt::format("  {}:\n", yamlString(volume.name))
                           : fmt::format("  {0}:\n    name: {0}\n", yamlString(volume.name)));
    }
    std::string text = volumes.empty() ? "" : fmt::format("volumes:\n{}", fmt::join(volumes, ""));
    text += around.networks.empty() ? "" : "networks:\n";
    for (std::size_t index = 0; index < around.networks.size(); ++index) {
        text += fmt::format("  net-{}:\n    name: {}\n    external: true\n", index + 1,
                            composeString(around.networks[index]));
    }
    return text;
}

}  // namespace

std::string writeCompose(ExportPlan& plan) {
    const Container& around = plan.around;
    plan.noteReferences("in the environment or in .env");
    std::string text = "services:\n  vllm:\n" + composeEntry("image", around.image);
    if (around.entrypoint) {
        text += around.entrypoint->empty() ? "    entrypoint: []\n" : composeList("entrypoint", *around.entrypoint);
    }
    text += composeList("command", plan.containerWords()) + composeVariables(plan);
    text += composeEntry("user", around.user) + composeEntry("working_dir", around.folder) + composeOptions(plan);
    std::vector<std::string> networks;
    for (std::size_t index = 0; index < around.networks.size(); ++index) {
        networks.push_back(fmt::format("net-{}", index + 1));
    }
    text += around.network == Container::Network::Host ? "    network_mode: host\n" : composeList("networks", networks);
    text += composeList("ports", publishedPorts(around)) + composeList("volumes", mountedVolumes(around)) +
            composeGpus(plan);
    if (std::vector<std::string> health = plan.healthCommand(); !health.empty()) {
        health.insert(health.begin(), "CMD");
        std::ranges::transform(health, health.begin(), [](const std::string& word) {
            return spellPieces(
                word, [](const std::string& piece) { return replaceAll(piece, "$", "$$"); }, requiredVariable);
        });
        text += fmt::format("    healthcheck:\n      test: {}\n      interval: 30s\n      start_period: 15m\n",
                            yamlValue(health));
    }
    return text + composeDeclarations(around);
}

}  // namespace headcheck::pasted
