headcheck_library(server PUBLIC draft measure text)

add_executable(headcheck-engine main.cpp)
target_link_libraries(headcheck-engine PRIVATE server kernels_loader)
