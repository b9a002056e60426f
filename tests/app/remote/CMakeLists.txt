headcheck_tests(remote_tests remote)
