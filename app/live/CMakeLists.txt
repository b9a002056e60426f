headcheck_library(live PUBLIC model protocol)
