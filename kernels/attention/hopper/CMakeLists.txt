headcheck_library(attention_hopper GENCODE -gencode=arch=compute_90a,code=sm_90a PUBLIC attention_cuda)
