headcheck_library(protocol PUBLIC support)
