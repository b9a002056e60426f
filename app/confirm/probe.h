#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "engine/support/json.h"

namespace headcheck {

/// The installed vLLM gave no answer: it is missing, it crashed or hung, or its machine was not reached.
class ProbeFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct ProbeOptions {
    std::string host;    ///< Empty: this machine.
    std::string python;  ///< Empty: the interpreter beside `vllm` on PATH, or else python3.
    std::chrono::seconds silenceLimit{600};
    std::stop_token stop;
};

/// Sends resources/probe to the operator's Python, and hands each of its events to `onEvent`. Waits until it is done;
/// nothing of it stays on that machine. Throws ProbeFailure.
void runProbe(const Json& request, const ProbeOptions& options, const std::function<void(const Json&)>& onEvent);

}  // namespace headcheck
