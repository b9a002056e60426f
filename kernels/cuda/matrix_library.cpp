#include "kernels/cuda/matrix_library.h"

#include <fmt/format.h>

#define CALL_CUBLAS(name, ...) checkCublas(library_.function<decltype(name)>(#name)(__VA_ARGS__), #name)

namespace headcheck::kernels::cuda {
namespace {

constexpr size_t kWorkspaceBytes = 32 << 20;
constexpr size_t kMostPlans = 1024;

void checkCublas(cublasStatus_t status, const char* name) {
    if (status == CUBLAS_STATUS_SUCCESS) {
        return;
    }
    check(cudaFree(nullptr), "multiply matrices");  // Does nothing, and fails if the GPU is lost.
    const std::string message = fmt::format("{} failed with status {}", name, static_cast<int>(status));
    if (status == CUBLAS_STATUS_ALLOC_FAILED) {
        throw OutOfMemory(message);
    }
    throw DeviceError(message);
}

}  // namespace

MatrixLibrary::MatrixLibrary(Context& context)
    : context_(context), library_(fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR)) {
    if (library_) {
        context.stream();
        CALL_CUBLAS(cublasLtCreate, &handle_);
    }
}

MatrixLibrary::~MatrixLibrary() {
    if (handle_ != nullptr) {
        library_.function<decltype(cublasLtDestroy)>("cublasLtDestroy")(handle_);
    }
}

void MatrixLibrary::setScales([[maybe_unused]] Plan& plan, [[maybe_unused]] const Fp8Scales& scales) const {
#if CUBLAS_VER_MAJOR >= 13
    if (scales.ofInput == nullptr) {
        return;
    }
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const void* value, size_t bytes) {
        CALL_CUBLAS(cublasLtMatmulDescSetAttribute, &plan.operation, attribute, value, bytes);
    };
    const int32_t byRow = CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, &byRow, sizeof byRow);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, &byRow, sizeof byRow);
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, static_cast<const void*>(&scales.ofWeight), sizeof(void*));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, static_cast<const void*>(&scales.ofInput), sizeof(void*));
#endif
}

// cuBLAS is column-major, so it computes output^T = weight * input^T.
MatrixLibrary::Plan MatrixLibrary::makePlan(const Tensor& input, const Tensor& weight, const Tensor& output,
                                            const Fp8Scales& scales) const {
    Plan plan{};
    CALL_CUBLAS(cublasLtMatmulDescInit_internal, &plan.operation, sizeof plan.operation, CUBLAS_COMPUTE_32F,
                CUDA_R_32F);
    const cublasOperation_t transposed = CUBLAS_OP_T;
    CALL_CUBLAS(cublasLtMatmulDescSetAttribute, &plan.operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                sizeof transposed);
    if (input.type == DataType::Fp8) {
        const int8_t fast = 1;  // The tensor cores' own sums, as in vLLM.
        CALL_CUBLAS(cublasLtMatmulDescSetAttribute, &plan.operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast,
                    sizeof fast);
    }
    setScales(plan, scales);
    for (const auto& [layout, tensor] :
         {std::pair{&plan.weight, weight}, std::pair{&plan.input, input}, std::pair{&plan.output, output}}) {
        CALL_CUBLAS(cublasLtMatrixLayoutInit_internal, layout, sizeof *layout,
                    tensor.type == DataType::F32   ? CUDA_R_32F
                    : tensor.type == DataType::Fp8 ? CUDA_R_8F_E4M3
                                                   : CUDA_R_16BF,
                    tensor.columns, tensor.rows, tensor.stride);
    }
    cublasLtMatmulPreferenceOpaque_t wishes{};
    CALL_CUBLAS(cublasLtMatmulPreferenceInit_internal, &wishes, sizeof wishes);
    CALL_CUBLAS(cublasLtMatmulPreferenceSetAttribute, &wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                &kWorkspaceBytes, sizeof kWorkspaceBytes);
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t attribute, uint32_t value) {
        CALL_CUBLAS(cublasLtMatmulPreferenceSetAttribute, &wishes, attribute, &value, sizeof value);
    };
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    for (const auto alignment :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
        wish(alignment, 16);
    }
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    CALL_CUBLAS(cublasLtMatmulAlgoGetHeuristic, handle_, &plan.operation, &plan.weight, &plan.input, &plan.output,
                &plan.output, &wishes, 1, &best, &found);
    checkCublas(found > 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic");
    plan.algorithm = best.algo;
    return plan;
}

void MatrixLibrary::multiply(const Tensor& input, const Tensor& weight, const Tensor& output, float scale,
                             const Fp8Scales& scales) {
    cudaStream_t stream = context_.stream();
    const std::array key{input.rows,
                         input.columns,
                         input.stride,
                         weight.rows,
                         output.stride,
                         static_cast<int64_t>(output.type),
                         static_cast<int64_t>(input.type),
                         int64_t{scales.ofInput != nullptr}};
    if (!plans_.contains(key)) {
        if (plans_.size() >= kMostPlans) {
            plans_.clear();
        }
        plans_.emplace(key, makePlan(input, weight, output, scales));
    }
    Plan& plan = plans_.at(key);
    setScales(plan, scales);
    const float zero = 0;
    CALL_CUBLAS(cublasLtMatmul, handle_, &plan.operation, &scale, weight.data, &plan.weight, input.data, &plan.input,
                &zero, output.data, &plan.output, output.data, &plan.output, &plan.algorithm,
                context_.scratch(Context::Slot::Library, kWorkspaceBytes), kWorkspaceBytes, stream);
}

}  // namespace headcheck::kernels::cuda

#undef CALL_CUBLAS
