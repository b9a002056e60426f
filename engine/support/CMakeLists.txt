headcheck_library(support PUBLIC nlohmann_json::nlohmann_json fmt::fmt spdlog::spdlog Threads::Threads)
set_source_files_properties(installation.cpp PROPERTIES
    COMPILE_DEFINITIONS HEADCHECK_VERSION="${PROJECT_VERSION}")
