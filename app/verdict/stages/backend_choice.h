#pragma once

#include <string>
#include <vector>

#include "app/verdict/deployment.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// A blocker, and the layer at which vLLM meets it.
struct LayerBlocker {
    int layer = 0;
    Finding finding;
};

/// The matrix's columns: those on a priority list first, then the others that are made for this kind of model.
std::vector<std::string> backendColumns(const Deployment& deployment);

/// Asks every backend about one kind of layer, and picks as vLLM does. Adds to `blockers` if the pick fails.
LayerVerdict chooseBackend(const Deployment& deployment, const LayerKind& kind, const std::vector<std::string>& columns,
                           std::vector<LayerBlocker>& blockers);

/// What the backend's metadata builder raises for these layers at warm-up; empty if nothing.
std::string builderError(const Deployment& deployment, const LayerKind& kind, const std::string& backend);

/// The flags that make vLLM use the row's backend.
std::vector<std::string> flagsBehind(const LayerVerdict& row);

/// The sentence that tells the operator why a named backend refuses, and which would not.
std::string explainRefusal(const Deployment& deployment, const LayerVerdict& row,
                           const std::vector<std::string>& reasons);

}  // namespace headcheck
