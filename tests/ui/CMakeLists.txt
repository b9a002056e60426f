headcheck_tests(ui_tests ui_window)
add_dependencies(ui_tests headcheck headcheck-gui headcheck-engine)
headcheck_add_subfolders()
