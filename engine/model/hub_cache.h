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

/// The snapshot of a repository in the Hugging Face cache that holds a config.json: that of `main`, if it does.
std::optional<std::filesystem::path> findInHubCache(std::string_view id);

/// The repositories of models in the cache, as "org/name", sorted.
std::vector<std::string> idsInHubCache();

}  // namespace headcheck
