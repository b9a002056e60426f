#pragma once

// The messages as JSON lines; docs/protocol.md describes them. Unknown keys are skipped and absent ones keep their
// defaults. Every reader throws InputError for a value of the wrong type.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/protocol/events.h"
#include "engine/protocol/request.h"
#include "engine/support/json.h"

namespace headcheck {

inline constexpr std::size_t kMaxLineBytes = std::size_t{32} << 20;

using RequestId = std::int64_t;

/// "prefill", "decode", "draft" or "verify".
std::string_view nameOf(Phase phase);

/// "refused", "out_of_memory"...
std::string_view nameOf(ErrorKind kind);

Json toJson(const RunRequest& request);
Json toJson(const RunEvent& event);
Json toJson(const Hello& hello);

RunRequest requestFromJson(const Json& json);
Hello helloFromJson(const Json& json);

/// Nothing for a type of event that this release does not know.
std::optional<RunEvent> eventFromJson(const Json& json);

}  // namespace headcheck
