headcheck_library(model PUBLIC support)
