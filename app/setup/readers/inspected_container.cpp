#include "app/setup/edits/layout.h"
#include "app/setup/readers/manifests.h"
#include "engine/support/text.h"

// What `docker inspect` prints of a container.

namespace headcheck::pasted {
namespace {

void readHostConfig(const Node& host, ContainerSpec& spec) {
    spec.container.gpus = host.indexOf("DeviceRequests") ? Container::Gpus::None : Container::Gpus::Unknown;
    for (const auto& [key, option] :
         {std::pair{"NetworkMode", "network"}, {"IpcMode", "ipc"}, {"ShmSize", "shm-size"}}) {
        if (!host[key].text().empty()) {
            spec.addOption(option, host[key].text());
        }
    }
    for (const auto& [key, option] :
         {std::pair{"CapAdd", "cap-add"}, {"CapDrop", "cap-drop"}, {"SecurityOpt", "security-opt"}}) {
        for (const Node& item : host[key].items) {
            spec.addOption(option, item.text());
        }
    }
    for (const auto& [key, option] : {std::pair{"ReadonlyRootfs", "read-only"}, {"Privileged", "privileged"}}) {
        if (host[key].toJson() == true) {
            spec.addOption(option, "");
        }
    }
    if (host["Runtime"].text() == "nvidia") {
        spec.addOption("runtime", "nvidia");
    }
    for (const Node& device : host["Devices"].items) {
        spec.addOption("device", device["PathOnHost"].text());
    }
    for (const Node& request : host["DeviceRequests"].items) {
        spec.container.gpus = Container::Gpus::All;
        if (parseInteger(request["Count"].text()).value_or(0) > 0) {
            spec.gpuCount = factOfNode(request["Count"]);
        }
        for (const Node& id : request["DeviceIDs"].items) {
            spec.devices.value +=
                id.text().ends_with("all") ? "" : (spec.devices ? "," : "") + id.text().substr(id.text().find('=') + 1);
        }
    }
    for (const Node& bind : host["Binds"].items) {
        spec.mount(bind.text());
    }
    for (const Node& mount : host["Mounts"].items) {
        if (!mount["Source"].text().empty()) {
            spec.mount(mount["Source"].text(), mount["Target"].text(), mount["ReadOnly"].toJson() == true);
        }
    }
    const Node& ports = host["PortBindings"];
    for (std::size_t index = 0; index < ports.keys.size(); ++index) {
        for (const Node& binding : ports.items[index].items) {
            spec.container.ports.push_back({binding["HostIp"].text() == "0.0.0.0" ? "" : binding["HostIp"].text(),
                                            binding["HostPort"].text(),
                                            replaceAll(ports.keys[index].text(), "/tcp", "")});
        }
    }
}

}  // namespace

ContainerSpec readInspectedContainer(const Node& config, const Node& hostConfig, Scan& scan) {
    const auto wordsOf = [](const Node& list) {
        std::vector<Word> words;
        for (const Node& item : list.items) {
            words.push_back({item.scalar, item.span, Syntax::FlowItem});
        }
        return words;
    };
    ContainerSpec spec{.form = Form::Compose, .image = config["Image"].scalar, .command = wordsOf(config["Cmd"])};
    if (config["Entrypoint"]) {
        spec.entrypoint = wordsOf(config["Entrypoint"]);
    }
    for (const Node& variable : config["Env"].items) {
        addVariableWord(spec.environment, variable.scalar, variable.span, {});
    }
    scan.budget.spend(config.weight(), config.span.begin);
    spec.addVariable = [variables = config["Env"]](const Page& page, const std::string& name,
                                                   const std::string& value) {
        return variables ? itemInsertion(page, variables, name + "=" + value) : TextEdits{};
    };
    spec.container.user = config["User"].text();
    spec.container.network = hostConfig ? Container::Network::Private : Container::Network::Unknown;
    readHostConfig(hostConfig, spec);
    return spec;
}

}  // namespace headcheck::pasted
