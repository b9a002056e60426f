#pragma once

#include <cublasLt.h>

#include <array>
#include <map>

#include "kernels/cuda/context.h"
#include "kernels/cuda/products.h"
#include "kernels/loader/shared_library.h"

namespace headcheck::kernels::cuda {

/// cuBLASLt, where it is installed.
class MatrixLibrary {
public:
    explicit MatrixLibrary(Context& context);
    MatrixLibrary(const MatrixLibrary&) = delete;
    MatrixLibrary& operator=(const MatrixLibrary&) = delete;
    ~MatrixLibrary();

    explicit operator bool() const { return handle_ != nullptr; }
    /// Whether `multiply` takes Fp8Scales.
    bool scalesRows() const { return CUBLAS_VER_MAJOR >= 13 && context_.facts().capability == 90; }
    /// output = input * weight^T * scale, from bf16 or FP8. All rows are in aligned pieces of 16 bytes.
    void multiply(const Tensor& input, const Tensor& weight, const Tensor& output, float scale,
                  const Fp8Scales& scales = {});

private:
    struct Plan {
        cublasLtMatmulDescOpaque_t operation;
        cublasLtMatrixLayoutOpaque_t weight;
        cublasLtMatrixLayoutOpaque_t input;
        cublasLtMatrixLayoutOpaque_t output;
        cublasLtMatmulAlgo_t algorithm;
    };

    Plan makePlan(const Tensor& input, const Tensor& weight, const Tensor& output, const Fp8Scales& scales) const;
    void setScales(Plan& plan, const Fp8Scales& scales) const;

    Context& context_;
    SharedLibrary library_;
    cublasLtHandle_t handle_ = nullptr;
    std::map<std::array<int64_t, 8>, Plan> plans_;
};

}  // namespace headcheck::kernels::cuda
