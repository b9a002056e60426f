# The interface. `kernels`, in devices/, adds the implementations and is what programs link.
headcheck_library(kernels_core OPTIMIZED PUBLIC fmt::fmt)
headcheck_add_subfolders()
