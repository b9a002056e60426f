#pragma once

#include <filesystem>
#include <string_view>

namespace headcheck {

std::string_view headcheckVersion();

/// The folder of the running program, where the other Headcheck programs are too.
std::filesystem::path programDir();

/// resources/ as installed: ../share/headcheck from the program.
std::filesystem::path resourceDir();

}  // namespace headcheck
