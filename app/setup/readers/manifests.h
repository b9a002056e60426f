#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/setup/readers/command.h"

namespace headcheck::pasted {

/// The items of a YAML list as words, each passed through `expand`.
std::vector<Word> wordsOfList(const Node& list, const std::function<Traced(const Traced&)>& expand);

ContainerSpec readComposeService(const Node& service, const std::string& name, Scan& scan);

/// `pod` is the map around `containers`, or null. `documents` are searched for ConfigMaps and ResourceClaims.
ContainerSpec readKubernetesContainer(const Node& container, const Node& pod, const std::vector<Node>& documents,
                                      Scan& scan);

}  // namespace headcheck::pasted
