headcheck_tests(cli_tests cli measure)
add_dependencies(cli_tests headcheck)
