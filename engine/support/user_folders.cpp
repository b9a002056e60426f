#include "engine/support/user_folders.h"

#include <cstdlib>

namespace headcheck {

std::filesystem::path withHomeExpanded(const std::string& path) {
    const char* home = std::getenv("HOME");
    return path.starts_with("~/") && home != nullptr ? home + path.substr(1) : path;
}

std::filesystem::path userFolder(const char* variable, const std::string& usual) {
    const char* given = std::getenv(variable);
    return given != nullptr && *given != '\0' ? given : withHomeExpanded("~/" + usual);
}

}  // namespace headcheck
