headcheck_library(kernels_loader PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(kernels_loader PRIVATE HEADCHECK_CUDA_MAJOR="${CUDAToolkit_VERSION_MAJOR}")
