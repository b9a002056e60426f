find_package(OpenMP REQUIRED COMPONENTS CXX)
headcheck_library(attention OPTIMIZED PUBLIC kernels_core PRIVATE OpenMP::OpenMP_CXX)

if(HEADCHECK_HAS_CUDA)
    add_subdirectory(cuda)
    target_link_libraries(attention PRIVATE attention_cuda)
    target_compile_definitions(attention PRIVATE HEADCHECK_ATTENTION_CUDA)
endif()
