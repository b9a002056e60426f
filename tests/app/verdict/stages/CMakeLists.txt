headcheck_tests(stages_tests verdict)
