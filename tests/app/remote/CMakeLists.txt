headcheck_tests(remote_tests remote)
add_dependencies(remote_tests headcheck headcheck-engine)
