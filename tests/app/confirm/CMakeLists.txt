headcheck_tests(confirm_tests confirm)
add_dependencies(confirm_tests headcheck-engine)
