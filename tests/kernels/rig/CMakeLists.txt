headcheck_library(kernel_rig OPTIMIZED PUBLIC kernels)
