headcheck_library(weights OPTIMIZED PUBLIC kernels_core model support)
