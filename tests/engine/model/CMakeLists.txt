headcheck_tests(model_tests model)
