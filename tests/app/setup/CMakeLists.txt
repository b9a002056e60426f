headcheck_tests(setup_tests setup catalog rapidcheck)
headcheck_add_subfolders()
