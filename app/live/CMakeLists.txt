headcheck_library(live PUBLIC protocol verdict)
