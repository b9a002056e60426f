headcheck_library(attention_cuda PUBLIC kernels_core CUDA::cudart_static)
