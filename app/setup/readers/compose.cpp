#include <fmt/format.h>

#include "app/setup/edits/layout.h"
#include "app/setup/readers/manifests.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

class ComposeService {
public:
    ComposeService(const Node& service, Scan& scan) : service_(service), scan_(scan), scope_(scan.envFileScope()) {}

    ContainerSpec read(const std::string& name) {
        spec_.name = name;
        spec_.image = expand(service_["image"].scalar);
        spec_.command = wordsOf(service_["command"]);
        if (service_["entrypoint"]) {
            spec_.entrypoint = wordsOf(service_["entrypoint"]);
        }
        readEnvironment();
        readGpus(service_["gpus"]);
        readGpus(service_["deploy"]["resources"]["reservations"]["devices"]);
        for (const Node& device : service_["devices"].items) {
            if (device.text().starts_with("nvidia.com/gpu=") && !device.text().ends_with("=all")) {
                spec_.devices.value += (spec_.devices ? "," : "") + device.text().substr(device.text().find('=') + 1);
            }
        }
        for (const Node& volume : service_["volumes"].items) {
            if (volume["source"] && volume["target"]) {
                spec_.container.mounts.push_back(
                    {textOf(volume["source"]), textOf(volume["target"]), volume["read_only"].toJson() == true});
            } else if (const auto mount = mountOf(textOf(volume))) {
                spec_.container.mounts.push_back(*mount);
            }
        }
        if (const auto& ports = service_["ports"].items; !ports.empty()) {
            spec_.container.hostPort =
                hostPortOf(ports[0]["published"] ? textOf(ports[0]["published"]) + ":1" : textOf(ports[0]));
        }
        return spec_;
    }

private:
    Traced expand(const Traced& text) { return ShellReader(text, Dialect::Posix, scope_, scan_.budget).interpolated(); }
    std::string textOf(const Node& node) { return expand(node.scalar).text; }

    std::vector<Word> wordsOf(const Node& command) {
        if (command.kind == Node::Kind::List) {
            return wordsOfList(command, [&](const Traced& item) { return expand(item); });
        }
        const Traced line = expand(command.scalar);
        return ShellReader(line, Dialect::Words, scope_, scan_.budget).words();
    }

    void readEnvironment() {
        if (service_["env_file"]) {
            spec_.environment = scan_.envFile();
        }
        const Node& environment = service_["environment"];
        for (std::size_t index = 0; index < environment.items.size(); ++index) {
            const Node& item = environment.items[index];
            const bool isMap = environment.kind == Node::Kind::Map;
            Traced word = isMap ? environment.keys[index].scalar : expand(item.scalar);
            if (isMap && item) {
                word.append("=", {});
                word.append(expand(item.scalar));
            }
            const Span definition = environment.items.size() == 1 ? service_.entry(*service_.indexOf("environment"))
                                    : isMap                       ? environment.entry(index)
                                                                  : item.span;
            addVariableWord(spec_.environment, word, definition, scope_);
        }
        scan_.budget.spend(service_.weight(), service_.span.begin);
        spec_.addVariable = [service = service_](const Page& page, const std::string& name, const std::string& plain) {
            const Node& environment = service["environment"];
            const std::string value = replaceAll(plain, "$", "$$");
            if (environment.items.empty()) {
                return entryInsertion(page, service, "environment", Json{{name, value}}, Notation::Yaml);
            }
            return environment.kind == Node::Kind::Map ? entryInsertion(page, environment, name, value, Notation::Yaml)
                                                       : itemInsertion(page, environment, name + "=" + value);
        };
    }

    void readGpus(const Node& requests) {
        for (const Node& request : requests.items) {
            const Traced count = expand(request["count"].scalar);
            if (parseInteger(count.text).value_or(0) > 0) {
                spec_.gpuCount = {count.text, count.span(), true};
            }
            for (const Node& device : request["device_ids"].items) {
                const std::string id = textOf(device);
                spec_.devices.span = request["device_ids"].span;
                spec_.devices.value += (spec_.devices ? "," : "") + id.substr(id.find('=') + 1);
            }
        }
    }

    const Node& service_;
    Scan& scan_;
    Scope scope_;
    ContainerSpec spec_{.form = Form::Compose};
};

}  // namespace

std::vector<Word> wordsOfList(const Node& list, const std::function<Traced(const Traced&)>& expand) {
    std::vector<Word> words;
    for (const Node& item : list.items) {
        Word word{expand(item.scalar), item.span,
                  list.style == Node::Style::Flow ? Syntax::FlowItem : Syntax::BlockItem,
                  Layers().with(Quoting::Dollars)};
        if (item.kind == Node::Kind::Map || item.kind == Node::Kind::List) {
            // JSON without quotes around it, or a template's {{ }}.
            word.value.append(
                "<unset:a-YAML-map>",
                {static_cast<std::uint32_t>(item.span.begin), static_cast<std::uint32_t>(item.span.end), {}});
        }
        words.push_back(word);
    }
    return words;
}

ContainerSpec readComposeService(const Node& service, const std::string& name, Scan& scan) {
    return ComposeService(service, scan).read(name);
}

}  // namespace headcheck::pasted
