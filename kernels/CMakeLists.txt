# The interface. `kernels`, in devices/, adds the implementations and is what programs link.
find_package(OpenMP REQUIRED COMPONENTS CXX)
headcheck_library(kernels_core OPTIMIZED PUBLIC fmt::fmt PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(kernels_core PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")
headcheck_add_subfolders()
