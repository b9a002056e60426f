headcheck_library(draft PUBLIC runtime)
