headcheck_library(remote PUBLIC live)
