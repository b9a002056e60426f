#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace headcheck {

/// One pasted text or file, byte for byte.
struct Source {
    std::string name;  ///< For messages: a path, "standard input" or the like.
    std::string bytes;

    bool operator==(const Source&) const = default;
};

/// What the command line or a control says, whatever the texts do.
struct Overrides {
    std::string vllm;
    std::string gpu;
    std::optional<int> gpus;
    std::map<std::string, std::string> packages;
    std::string service;  ///< One of Setup::services, or its number from 1; empty for the likeliest.

    bool operator==(const Overrides&) const = default;
};

/// All that a Setup is read from. Several sources add up. It may hold secrets.
struct Input {
    std::vector<Source> sources;
    Overrides overrides;

    bool operator==(const Input&) const = default;
};

/// A source for words that a shell has already split, such as those after `--`.
Source sourceOfWords(const std::vector<std::string>& words);

/// The bytes as UTF-8 with "\n" line ends and no BOM, for an editor to show. Line numbers stay the same.
std::string decodedText(const std::string& bytes);

}  // namespace headcheck
