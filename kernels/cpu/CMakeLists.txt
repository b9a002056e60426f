find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
headcheck_library(kernels_cpu OPTIMIZED PUBLIC kernels_core PRIVATE OpenMP::OpenMP_CXX PkgConfig::OpenBLAS)
