headcheck_library(describe PUBLIC cli)
add_executable(headcheck-describe main.cpp)
target_link_libraries(headcheck-describe PRIVATE describe)
set_target_properties(headcheck-describe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
