#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "app/catalog/release_table.h"
#include "app/setup/flags.h"
#include "engine/support/json.h"

namespace headcheck {

/// What one vLLM release does, as tools/vllm recorded it in resources/vllm/<version>.json.
struct Release {
    std::string version;
    std::string transformers;  ///< The version that it was recorded with.
    FlagTable flags;

    /// Takes "tensor-parallel-size", "--tensor-parallel-size" and "-tp", but no abbreviation. Null if there is none.
    const Flag* flag(std::string_view spelling) const;

    /// Whether the release has a piece of logic. tools/vllm/traits.py says what each name means.
    bool has(std::string_view trait) const;

    /// Empty if the release has no such list. Among them: "backends" (the enum's names), "environment" (the variables
    /// that it reads), "architectures", "speculative_methods" and "speculative_keys".
    std::vector<std::string> list(std::string_view name) const;
    bool lists(std::string_view name, std::string_view item) const;

    /// An error as vLLM prints it, with the exception's type and with `values` in its blanks. Nothing if the release
    /// never raises it. tools/vllm/messages.py names them.
    std::optional<std::string> message(std::string_view name, const std::vector<std::string>& values = {}) const;

    /// Null if the release has no such table.
    const DecisionTable* table(std::string_view name) const;
    /// A table's answer; empty if there is no such table.
    const std::string& answer(std::string_view name, const Facts& facts) const;

    std::set<std::string, std::less<>> traits;
    std::map<std::string, std::string, std::less<>> namedLists;  ///< With spaces between the items.
    std::map<std::string, std::string, std::less<>> messages;
    std::map<std::string, DecisionTable, std::less<>> tables;
};

/// The bundled ones and those in $XDG_DATA_HOME/headcheck/vllm, oldest first.
std::vector<std::string> recordedVersions();

/// `version` is one of recordedVersions(). Throws InputError.
Release loadRelease(const std::string& version);

/// The recorded release that stands for a version or an image tag.
struct ReleaseMatch {
    std::string version;
    std::string neighbour;      ///< For a development build: the recorded release on its other side.
    std::string note;           ///< Empty if the match is exact.
    bool extrapolated = false;  ///< It is older than the first recorded release, or newer than the last.
};

/// Takes "0.20.2", "v0.20.1", "0.21.0rc1", "0.19.2rc1.dev21+gabc", "v0.26.0-cu129", "latest" and "nightly".
/// Throws InputError for anything else. `recorded` is oldest first.
ReleaseMatch matchRelease(std::string_view written, const std::vector<std::string>& recorded);

/// Whether it starts with at least two numbers, as "0.20" does.
bool isVersion(std::string_view text);

/// "0.21.0rc1" is earlier than "0.21.0".
bool isEarlierBuild(std::string_view left, std::string_view right);

/// Negative, zero or positive, by the leading numbers alone: "5.8.1" is before "5.15".
int compareVersions(std::string_view left, std::string_view right);

}  // namespace headcheck
