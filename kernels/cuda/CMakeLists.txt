if(HEADCHECK_HAS_CUDA)
    headcheck_library(kernels_cuda PUBLIC kernels_core CUDA::cudart_static PRIVATE kernels_loader)
endif()
