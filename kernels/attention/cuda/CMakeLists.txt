headcheck_library(attention_cuda PUBLIC kernels_core kernels_cuda CUDA::cudart_static)
