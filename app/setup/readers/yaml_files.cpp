#include <algorithm>
#include <iterator>
#include <utility>

#include "app/setup/readers/manifests.h"
#include "app/setup/text/regex.h"
#include "engine/support/text.h"

// Finds the runs of lines that are YAML, and in them the containers and vLLM's own configuration files.

namespace headcheck::pasted {
namespace {

/// The end of the run that starts with the line at `begin`, whose first key stands at `indent`.
std::size_t endOfRun(const Page& page, std::size_t begin, std::size_t indent, std::size_t limit) {
    static const Regex continues(R"(\A(?:["']?[a-z_<][\w./<-]*+["']?:(?: |\z)|- (?!\[.\])|[\]}]|\{\{))");
    std::size_t end = page.lineAt(begin).end;
    for (std::size_t at = end + 1; at < limit;) {
        const std::size_t lineEnd = std::min(page.text().find('\n', at), limit);
        const std::string_view line = page.text({at, lineEnd});
        const std::size_t first = line.find_first_not_of(" \t");
        const bool neutral =
            first == std::string_view::npos || (line[first] == '#' && first <= indent) || trimmed(line) == "---";
        if (!neutral && (first < indent || (first == indent && !continues.occursIn(line.substr(first))))) {
            break;
        }
        end = neutral ? end : lineEnd;
        at = lineEnd + 1;
    }
    return end;
}

/// The "Config" that `docker inspect` prints.
Node asComposeService(Node config) {
    for (Node& key : config.keys) {
        const std::string name = key.text() == "Cmd"   ? "command"
                                 : key.text() == "Env" ? "environment"
                                                       : lowerCase(key.text());
        key.scalar = {name, std::vector<Mark>(name.size())};
    }
    return config;
}

class YamlFiles {
public:
    explicit YamlFiles(Scan& scan) : scan_(scan) {}

    void readRun(Span run) {
        static const Regex container(
            R"(\b(?:image|command|args|entrypoint|extraArgs|modelURL|storageUri|engine|Cmd)["]?:(?=\s)|^\s*kind: (?:ConfigMap|Secret|ResourceClaim))");
        static const Regex ofVllm(
            R"((?i:vllm)|--max.model.len|--tensor.parallel|--gpu.memory|^\s*kind: (?:ConfigMap|Secret|ResourceClaim))");
        static const Regex key(R"(^[ \t]*+["']?([\w-]++)["']?:)");
        const std::string_view text = scan_.page.text(run);
        // A quoted key at the start is a line of some JSON.
        if (trimmed(text).starts_with('"')) {
            return;
        }
        const bool manifest = container.occursIn(text) && ofVllm.occursIn(text);
        if (!manifest &&
            std::ranges::none_of(key.all(text, 512), [](const Regex::Match& match) { return isEngineKey(match[1]); })) {
            return;
        }
        try {
            for (Node& document : readYaml(scan_.page, run, scan_.budget)) {
                const bool isList = document["kind"].text() == "List";
                for (const Node& item : isList ? document["items"].items : std::vector<Node>{document}) {
                    documents_.push_back(item);
                    runs_.push_back(run);
                }
            }
        } catch (const YamlError& error) {
            scan_.yamlErrors.push_back(error);
            if (manifest) {
                scan_.claim(run);
            }
        }
    }

    void interpret() {
        for (std::size_t index = 0; index < documents_.size(); ++index) {
            const Node& document = documents_[index];
            const std::size_t before = scan_.launches.size();
            workload_ = document["metadata"]["name"].text();
            if (document["kind"].text() == "Secret") {
                for (const Node& value : (document["stringData"] ? document["stringData"] : document["data"]).items) {
                    scan_.secrets.push_back(value.scalar.span());
                }
            }
            if (holdsChartValues(document) || !addConfigFile(document)) {
                walk(document, "", document);
            }
            if (scan_.launches.size() > before) {
                scan_.claim(runs_[index]);
            }
        }
    }

private:
    bool addConfigFile(const Node& map) {
        const auto isSetting = [&](const Node& key) {
            return isEngineKey(key.text()) && (key.text() != "model" || map["model"].kind == Node::Kind::Text);
        };
        const bool modelConfig = map["architectures"] || map["model_type"] || map["messages"] || map["prompt"];
        if (std::ranges::none_of(map.keys, isSetting) || modelConfig || map["services"] || map["kind"] ||
            map["command"]) {
            return false;
        }
        scan_.add({.form = Form::Yaml, .rank = Rank::Settings, .offset = map.span.begin, .settings = map});
        return true;
    }

    /// A configuration file inside a ConfigMap or a compose file's `configs`.
    void addEmbeddedFile(const Node& text) {
        try {
            const Span span = text.scalar.span();
            for (const Node& document :
                 readYaml(scan_.page, {scan_.page.lineAt(span.begin).begin, span.end}, scan_.budget)) {
                addConfigFile(document);
            }
        } catch (const YamlError& error) {
            scan_.yamlErrors.push_back(error);
        }
    }

    void addContainer(const Node& node, const std::string& key, const Node& parent) {
        const bool kubernetes =
            key == "containers" || key == "container" || node["args"] || node["env"] || node["resources"];
        ContainerSpec spec = kubernetes ? readKubernetesContainer(node, parent, documents_, scan_)
                                        : readComposeService(node, key, scan_);
        if (kubernetes && !workload_.empty()) {
            spec.name = workload_ + "/" + spec.name;
        }
        add(launchesOfContainer(spec, scan_, 0));
    }

    void add(std::vector<Launch> launches) {
        for (Launch& launch : launches) {
            scan_.add(std::move(launch));
        }
    }

    /// `parent` is the nearest map above `node`, which has it under `key`.
    void walk(const Node& node, const std::string& key, const Node& parent) {
        static const Regex aside(R"(\A(?:x-.*|initContainers|status|metadata)\z)");
        if (holdsChartValues(node) && key != "containers") {
            add(launchesOfChartValues(node, parent, documents_, scan_));
            return;
        }
        if (node["Cmd"] && node["Image"]) {
            addContainer(asComposeService(node), "", parent);
            return;
        }
        if (node["image"].kind == Node::Kind::Text || node["command"] || node["entrypoint"] ||
            node["args"].kind == Node::Kind::List) {
            addContainer(node, key, parent);
            return;
        }
        if (containsText(node.text(), ":") && containsText(node.text(), "\n") && node.scalar.span() &&
            (key.ends_with(".yaml") || key.ends_with(".yml") || key == "content")) {
            addEmbeddedFile(node);
        }
        for (std::size_t index = 0; index < node.items.size(); ++index) {
            if (node.kind == Node::Kind::List) {
                walk(node.items[index], key, parent);
            } else if (!aside.occursIn(node.keys[index].text())) {
                walk(node.items[index], node.keys[index].text(), node);
            }
        }
    }

    Scan& scan_;
    std::vector<Node> documents_;
    std::vector<Span> runs_;  ///< Of each document.
    std::string workload_;
};

}  // namespace

bool isEngineKey(std::string_view key) {
    static const Regex known(
        R"(\A(?:model|(?:tensor|pipeline|data).parallel.size|max.model.len|max.num.(?:seqs|batched.tokens)|)"
        R"(gpu.memory.utilization|speculative.config|kv.cache.dtype|served.model.name|attention.backend|)"
        R"(enable.prefix.caching|enforce.eager|trust.remote.code|quantization)\z)");
    return known.occursIn(key);
}

void readYamlFiles(Scan& scan) {
    static const Regex firstKey(R"(^( *+)(?:- )?["']?[a-z_][\w./-]*+["']?:(?: |$))");
    static const Regex describesContainers(R"re("(?:apiVersion|Cmd)")re");
    YamlFiles files(scan);
    for (const Span block : scan.page.blocks()) {
        const std::string_view text = scan.page.text(block);
        for (const Span object : jsonObjectsIn(scan.page, block)) {
            if (scan.claimedUntil(object.begin) == 0 && describesContainers.occursIn(scan.page.text(object))) {
                files.readRun(object);
                scan.claim(object);
            }
        }
        for (auto match = firstKey.find(text); match;) {
            const std::size_t begin = block.begin + match->begin;
            std::size_t end = scan.claimedUntil(begin + (*match)[1].size());
            if (end == 0) {
                end = endOfRun(scan.page, begin, (*match)[1].size(), block.end);
                files.readRun({begin, end});
            }
            match = firstKey.find(text, end - block.begin);
        }
    }
    files.interpret();
}

}  // namespace headcheck::pasted
