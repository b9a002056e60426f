#include "kernels/loader/nvidia_libraries.h"

namespace headcheck::kernels {

std::vector<NvidiaLibrary> nvidiaLibraries() {
    const std::string cuda = HEADCHECK_CUDA_MAJOR;
    if (cuda.empty()) {
        return {};
    }
    return {{"cuBLASLt", "libcublasLt.so." + cuda, "fast prefill on a GPU",
             cuda == "12" ? "nvidia-cublas-cu12" : "nvidia-cublas"},
            {"cuDNN", "libcudnn.so.9", "the cudnn attention backend", "nvidia-cudnn-cu" + cuda},
            {"NCCL", "libnccl.so.2", "runs on several GPUs", "nvidia-nccl-cu" + cuda}};
}

}  // namespace headcheck::kernels
