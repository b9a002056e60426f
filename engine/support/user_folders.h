#pragma once

#include <filesystem>
#include <string>

namespace headcheck {

/// No shell has seen a path that comes from a paste, from the window or over ssh.
std::filesystem::path withHomeExpanded(const std::string& path);

/// The folder that an XDG variable names, or where it is unset or empty, `usual` in the home folder.
std::filesystem::path userFolder(const char* variable, const std::string& usual);

}  // namespace headcheck
