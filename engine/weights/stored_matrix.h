#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/model/model_spec.h"
#include "engine/weights/module_tensors.h"
#include "kernels/weight.h"

namespace headcheck {

/// Which way the nibbles of an int4 matrix, its scales and its zero points run.
enum class Int4Layout { CompressedTensors, Gptq, Awq };

/// One matrix as its file holds it, with every type and shape checked.
struct StoredMatrix {
    kernels::WeightFormat format = kernels::WeightFormat::Bf16;  ///< Bf16 stands for fp16 and fp32 too.
    bool int8 = false;  ///< Four bytes to a word, laid out as nibbles would be. Its `format` is what it is widened to.
    Int4Layout layout = Int4Layout::CompressedTensors;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t groups = 1;     ///< Scales along a row.
    std::int64_t groupSize = 0;  ///< Columns that share a scale; 0 for all.
    std::int64_t blockRows = 1;  ///< Rows that share a scale.
    StoredTensor data;
    StoredTensor scales;
    std::optional<StoredTensor> zeros;
    int zeroOffset = 0;                       ///< The first GPTQ format stores each zero point less one.
    std::vector<std::int32_t> groupOfColumn;  ///< Empty unless the groups are in activation order.
    float globalScale = 1;
};

/// The format is told from the tensors, since checkpoints mix formats in ways that their configs do not spell out.
/// Throws InputError.
StoredMatrix inspectMatrix(const ModuleTensors& tensors, const MatrixPart& part, const QuantizationSpec& quantization);

}  // namespace headcheck
