find_package(CLI11 REQUIRED)
headcheck_library(cli PUBLIC verdict confirm remote PRIVATE CLI11::CLI11)
# CLI11 is slow to compile, and only this file has it.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(headcheck main.cpp)
target_link_libraries(headcheck PRIVATE cli)
