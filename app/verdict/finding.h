#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "app/setup/problem.h"

namespace headcheck {

/// In the order in which vLLM goes through them.
enum class Stage : std::uint8_t { Arguments, Config, Backend, Model, Memory, Warmup, FirstRequest, Serving };
enum class Evidence : std::uint8_t { Recorded, Reported, Estimated };
enum class Outcome : std::uint8_t { Starts, Fails, Unknown };

/// As in the JSON: "first_request", "blocker", "recorded", "starts".
std::string_view nameOf(Stage stage);
std::string_view nameOf(Severity severity);
std::string_view nameOf(Evidence evidence);
std::string_view nameOf(Outcome outcome);

/// Higher is worse: it starts, it is unknown, it fails.
constexpr int badnessOf(Outcome outcome) {
    return outcome == Outcome::Fails ? 2 : outcome == Outcome::Unknown ? 1 : 0;
}

struct Finding {
    std::string id;  ///< Stable: "backend-refused".
    Severity severity = Severity::Blocker;
    Stage stage = Stage::Config;
    Evidence evidence = Evidence::Recorded;
    std::string title = {};        ///< A short sentence without a full stop.
    std::string explanation = {};  ///< The cause, in plain words.
    std::string error = {};        ///< What vLLM prints: the exception's type and message.
    /// What causes it, likeliest first: a long flag name ("attention-backend"), a key in one
    /// ("speculative-config.model"), a variable ("VLLM_USE_V2_MODEL_RUNNER") or "model". The operator may not have set
    /// it.
    std::vector<std::string> flags = {};
    std::string layer = {};                 ///< A layer kind's key, if it is about one.
    std::vector<std::string> reasons = {};  ///< A named backend's, in vLLM's order.
    std::string source = {};                ///< The public address of a report.
    Place place = {};                       ///< Where the paste's reader saw the problem, if it did.
    bool leavesUnknown = false;             ///< With no blocker, the outcome is `unknown` because of it.
    std::optional<Guess> guess = {};
};

}  // namespace headcheck
