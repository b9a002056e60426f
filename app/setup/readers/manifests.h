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

ContainerSpec readComposeService(const Node& service, const std::string& name, Scan& scan);

/// `pod` is the map around `containers`, or null. `documents` are searched for ConfigMaps and ResourceClaims.
ContainerSpec readKubernetesContainer(const Node& container, const Node& pod, const std::vector<Node>& documents,
                                      Scan& scan);

/// Whether the map gives a launch as Helm values or an operator's resource do.
bool holdsChartValues(const Node& entry);
std::vector<Launch> launchesOfChartValues(const Node& entry, const Node& parent, const std::vector<Node>& documents,
                                          Scan& scan);

}  // namespace headcheck::pasted
