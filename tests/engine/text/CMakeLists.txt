headcheck_tests(text_tests text)
