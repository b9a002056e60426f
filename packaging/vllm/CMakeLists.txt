# The library in the wheel: attention alone, which needs nothing but a CUDA toolkit to build and a driver to run.
cmake_minimum_required(VERSION 3.25)
project(HeadcheckVllm LANGUAGES CXX)

cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
set(HEADCHECK_CUDA ON)
set(HEADCHECK_GPU_ARCHITECTURES "80;86;89;90a;100;120" CACHE STRING "'local', or a list such as 86;90a")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include("${root}/tools/cmake/Cuda.cmake")
if(NOT HEADCHECK_HAS_CUDA)
    message(FATAL_ERROR "headcheck-vllm needs a CUDA toolkit to build: put nvcc on the PATH, or set CUDA_HOME.")
endif()
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
include_directories("${root}")

file(GLOB sources "${root}/kernels/attention/*.cpp" "${root}/kernels/attention/cuda/*.cpp"
     "${root}/kernels/attention/cuda/*.cu")
add_library(headcheck_attention MODULE ${sources} "${root}/kernels/cuda/status.cpp" "${root}/kernels/cuda/tensor_map.cpp")
target_compile_definitions(headcheck_attention PRIVATE HEADCHECK_ATTENTION_CUDA)
target_compile_options(headcheck_attention PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${HEADCHECK_GENCODE}>")
target_link_libraries(headcheck_attention PRIVATE CUDA::cudart_static)
# PyTorch brings a CUDA runtime of its own, and neither may stand in for the other.
target_link_options(headcheck_attention PRIVATE "LINKER:--exclude-libs,ALL" "LINKER:--no-undefined")

if("90a" IN_LIST HEADCHECK_BUILT_ARCHITECTURES)
    file(GLOB sources "${root}/kernels/attention/hopper/*.cpp" "${root}/kernels/attention/hopper/*.cu")
    add_library(hopper OBJECT ${sources})
    target_compile_options(hopper PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_90a,code=sm_90a>")
    target_link_libraries(hopper PRIVATE CUDA::cudart_static)
    target_link_libraries(headcheck_attention PRIVATE hopper)
    target_compile_definitions(headcheck_attention PRIVATE HEADCHECK_ATTENTION_HOPPER)
endif()

install(TARGETS headcheck_attention DESTINATION headcheck_vllm)
install(FILES "${root}/LICENSE" DESTINATION headcheck_vllm)
