headcheck_tests(cli_tests support)
add_dependencies(cli_tests headcheck)
