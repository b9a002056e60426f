headcheck_library(runtime PUBLIC kernels attention weights model protocol)
