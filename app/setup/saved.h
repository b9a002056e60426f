#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "app/setup/input.h"
#include "engine/support/json.h"

namespace headcheck {

inline constexpr int kSavedFormat = 1;

struct SavedSetup {
    std::string name;
    Input input;
    std::vector<Json> runs;  ///< Measured runs of this set-up, stored as they are given.

    bool operator==(const SavedSetup&) const = default;
};

/// The content of a .headcheck file.
struct SavedWork {
    std::vector<SavedSetup> setups;

    bool operator==(const SavedWork&) const = default;
};

/// Whether the bytes are those of a .headcheck file, of whatever format.
bool isSavedWork(std::string_view bytes);

/// Throws InputError for a damaged file or a newer format.
SavedWork parseSavedWork(std::string_view bytes, std::string_view source);
SavedWork loadWork(const std::filesystem::path& path);

/// The bytes of the file, with the secrets taken out.
std::string savedText(const SavedWork& work);
/// Writes savedText() atomically. Throws InputError.
void saveWork(const std::filesystem::path& path, const SavedWork& work);

}  // namespace headcheck
