#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/setup/readers/command.h"

namespace headcheck::pasted {

/// The items of a YAML list as words, each passed through `expand`.
std::vector<Word> wordsOfList(const Node& list, const std::function<Traced(const Traced&)>& expand);

/// Whether a key, with dashes or underscores, is one of vLLM's commonest settings.
bool isEngineKey(std::string_view key);
Fact factOfNode(const Node& node);
/// Fills in Kubernetes' $(NAME). One with no value stays as it is, for a shell's sake, unless it looks like a variable.
Traced withReferences(const Traced& text, const Variables& environment, Budget& budget);

/// A document of YAML, and the run of lines that holds it.
struct YamlDocument {
    const Node* root = nullptr;
    Span run;
};

/// A service of a compose file, with the maps that add up to it: what it extends, its own, and those that override it.
struct ComposeService {
    std::string name;
    std::vector<const Node*> layers;
    std::vector<const Node*> files;  ///< The roots, which declare volumes and networks.
    std::vector<Span> runs;          ///< Its own file's, then those of the files that override it.
    const Node* lacking = nullptr;   ///< An `extends` that names what the texts do not hold.
};

/// The services of the compose files among the documents.
std::vector<ComposeService> composeServicesIn(const std::vector<YamlDocument>& documents, Scan& scan);
/// A sentence on `service.lacking`.
std::string lackOf(const ComposeService& service);
ContainerSpec readComposeService(const ComposeService& service, Scan& scan);
/// One entry of what `docker inspect` prints.
ContainerSpec readInspectedContainer(const Node& config, const Node& hostConfig, Scan& scan);

/// `pod` is the map around `containers`, or null. `documents` are searched for ConfigMaps and ResourceClaims.
ContainerSpec readKubernetesContainer(const Node& container, const Node& pod, const std::vector<Node>& documents,
                                      Scan& scan);

/// Who reaches a container, as whom and where it runs, and what it mounts. `workload` is the document that holds it.
void readPodAround(const Node& container, const Node& pod, const Node& workload, const std::vector<Node>& documents,
                   Scan& scan, ContainerSpec& spec);

/// The launches among the `models` of llama-swap's configuration; none for any other document.
std::vector<Launch> launchesOfLlamaSwap(const Node& root, Scan& scan);

/// Whether the map gives a launch as Helm values or an operator's resource do.
bool holdsChartValues(const Node& entry);
std::vector<Launch> launchesOfChartValues(const Node& entry, const Node& parent, const std::vector<Node>& documents,
                                          Scan& scan);

}  // namespace headcheck::pasted
