headcheck_library(kernels_loader PRIVATE ${CMAKE_DL_LIBS})
