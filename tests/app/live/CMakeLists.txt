headcheck_tests(live_tests live)
add_dependencies(live_tests headcheck headcheck-engine)
