#pragma once

// What Hugging Face's tools keep on this machine.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck {

/// An environment variable; one that is empty counts as unset.
std::string hubVariable(const char* name, std::string fallback = "");

/// HF_TOKEN, or the one that `hf auth login` stored; empty if there is none.
std::string hubToken();

/// The snapshot of a branch, a tag or a commit that holds a config.json, in `cache` or else in this machine's Hugging
/// Face cache. For `main`, a repository's only snapshot will do.
std::optional<std::filesystem::path> findInHubCache(std::string_view id, const std::string& revision = "main",
                                                    const std::filesystem::path& cache = {});

/// The repositories of models in the cache, as "org/name", sorted.
std::vector<std::string> idsInHubCache();

}  // namespace headcheck
