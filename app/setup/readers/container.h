#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// A container, in whichever form it was written.
struct ContainerSpec {
    Form form = Form::Docker;
    std::string name;
    Traced image;
    std::optional<std::vector<Word>> entrypoint;  ///< Absent where the image's own holds.
    std::vector<Word> command;
    Variables environment;
    bool hasUnseenVariables = false;  ///< It names a file, a ConfigMap or a Secret of variables that the texts lack.
    Container container;
    Fact gpu;
    Fact gpuCount;
    Fact devices;
    decltype(Launch::addVariable) addVariable;
};

std::vector<Launch> launchesOfContainer(const ContainerSpec& spec, Scan& scan, int depth);

/// `words[run]` is the `run` of `docker run`.
ContainerSpec readDockerRun(const std::vector<Word>& words, std::size_t run, const Variables& environment, Scan& scan);

/// The index of `run` in `docker run`, `podman container create` and the like.
std::optional<std::size_t> findDockerRun(const std::vector<Word>& words);

/// Whether the image is vLLM's own, whose entry point is `vllm serve`.
bool isOfficialImage(const std::string& image);

/// "host:target:ro", or nothing for an anonymous volume.
std::optional<Mount> mountOf(const std::string& text);
/// The host's side of "127.0.0.1:8080:8000".
std::optional<int> hostPortOf(const std::string& text);

}  // namespace headcheck::pasted
