headcheck_library(attention_cudnn PUBLIC attention_cuda PRIVATE kernels_loader)
target_include_directories(attention_cudnn SYSTEM PRIVATE "${CUDNN_INCLUDE_DIR}")
