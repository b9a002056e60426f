headcheck_folder_sources(sources)
add_executable(window_tour ${sources})
target_link_libraries(window_tour PRIVATE ui_window Qt6::Test)
add_dependencies(window_tour headcheck-engine)
