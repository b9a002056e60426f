#include "engine/weights/stored_matrix.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "engine/support/text.h"

namespace headcheck {
namespace {

using kernels::ceilDiv;
using kernels::WeightFormat;

// How many of `length` rows or columns share one of `count` scales. The last group may be short: 704 in groups of 128.
std::int64_t spanOfScale(const StoredTensor& scales, std::int64_t length, std::int64_t count, std::int64_t declared) {
    if (count > 0) {
        const std::int64_t even = ceilDiv(length, count);
        const auto powerOfTwo = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(even));
        for (const std::int64_t span : {count == 1 ? length : declared, powerOfTwo, length / count}) {
            if (span > 0 && ceilDiv(length, span) == count) {
                return span;
            }
        }
    }
    scales.refuse(fmt::format("has the shape {}, which does not divide a length of {} into groups",
                              describeShape(scales.shape), length));
}

void readGroups(StoredMatrix& matrix, std::int64_t groups, const QuantizationSpec& quantization) {
    const std::int64_t size = spanOfScale(matrix.scales, matrix.columns, groups, quantization.groupSize);
    matrix.groups = groups;
    matrix.groupSize = groups == 1 ? 0 : size;
}

void readGroupOrder(StoredMatrix& matrix, const std::optional<StoredTensor>& order) {
    if (!order) {
        return;
    }
    order->expectShape({matrix.columns});
    bool inOrder = true;
    for (const std::int64_t group : order->integers()) {
        if (group < 0 || group >= matrix.groups) {
            order->refuse(fmt::format("names the group {}, but there are {}", group, matrix.groups));
        }
        inOrder = inOrder && (matrix.groups == 1 || group == std::ssize(matrix.groupOfColumn) / matrix.groupSize);
        matrix.groupOfColumn.push_back(static_cast<std::int32_t>(group));
    }
    if (inOrder) {
        matrix.groupOfColumn = {};
    }
}

void inspectFp8(StoredMatrix& matrix, const ModuleTensors& tensors, const QuantizationSpec& quantization) {
    matrix.format = WeightFormat::Fp8;
    matrix.data.expectShape({matrix.rows, matrix.columns});
    // Despite its name, weight_scale_inv multiplies too.
    matrix.scales = tensors.get(tensors.find("weight_scale_inv") ? "weight_scale_inv" : "weight_scale");
    matrix.scales.expectFloats();
    Shape blocks = matrix.scales.shape;
    if (blocks.size() == 4) {  // ModelOpt: [row blocks, 1, column blocks, 1]
        matrix.scales.expectShape({blocks[0], 1, blocks[2], 1});
        blocks = {blocks[0], blocks[2]};
    } else if (blocks.size() != 2) {
        blocks = {matrix.scales.count(), 1};
    }
    matrix.blockRows = spanOfScale(matrix.scales, matrix.rows, blocks[0], quantization.blockRows);
    readGroups(matrix, blocks[1], quantization);
}

void inspectNvfp4(StoredMatrix& matrix, const ModuleTensors& tensors, bool fromModelOpt) {
    matrix.format = WeightFormat::Nvfp4;
    matrix.data.expectShape({matrix.rows, ceilDiv(matrix.columns, 2)});
    matrix.groupSize = 16;
    matrix.groups = ceilDiv(matrix.columns, 16);
    matrix.scales = tensors.get("weight_scale");
    matrix.scales.expectType({"F8_E4M3"});
    matrix.scales.expectShape({matrix.rows, matrix.groups});

    const StoredTensor global = tensors.get(fromModelOpt ? "weight_scale_2" : "weight_global_scale");
    global.expectFloats();
    if (global.count() != 1) {
        global.expectShape({1});
    }
    float stored = 0;
    global.readFloats(0, 1, &stored);
    matrix.globalScale = fromModelOpt ? stored : 1 / stored;
    if (!std::isfinite(matrix.globalScale)) {
        global.refuse(fmt::format("is {}, which cannot scale a weight", stored));
    }
}

/// Tells 8 bits from 4 by the data's shape, and returns the integers in a word.
std::int64_t readWidth(StoredMatrix& matrix, const Shape& withEightBits) {
    matrix.int8 = matrix.columns > 4 && matrix.data.shape == withEightBits;
    matrix.format = matrix.int8 ? WeightFormat::Bf16 : WeightFormat::Int4;
    return matrix.int8 ? 4 : 8;
}

void inspectCompressedInt4(StoredMatrix& matrix, const ModuleTensors& tensors, const QuantizationSpec& quantization) {
    const std::int64_t inWord = readWidth(matrix, {matrix.rows, ceilDiv(matrix.columns, 4)});
    matrix.data.expectShape({matrix.rows, ceilDiv(matrix.columns, inWord)});
    matrix.scales = tensors.get("weight_scale");
    matrix.scales.expectFloats();
    readGroups(matrix, matrix.scales.shape.empty() ? 1 : matrix.scales.shape.back(), quantization);
    matrix.scales.expectShape({matrix.rows, matrix.groups});
    // Experts that are stacked in one tensor come without zero points, and vLLM reads none for them.
    const bool needsZeros = quantization.encoding == WeightEncoding::Int4 && !quantization.symmetric && !matrix.int8 &&
                            !tensors.holdsAllExperts();
    matrix.zeros = needsZeros ? tensors.get("weight_zero_point") : tensors.find("weight_zero_point");
    if (matrix.zeros) {
        matrix.zeros->expectType({"I32"});
        matrix.zeros->expectShape({ceilDiv(matrix.rows, inWord), matrix.groups});
    }
    readGroupOrder(matrix, tensors.find("weight_g_idx"));
}

bool storesZerosLessOne(const QuantizationSpec& quantization) {
    if (quantization.method == "auto-round") {
        return quantization.format.empty() || containsText(quantization.format, "auto_gptq");
    }
    return quantization.format != "gptq_v2";
}

void inspectGptqOrAwq(StoredMatrix& matrix, const ModuleTensors& tensors, const QuantizationSpec& quantization) {
    const std::int64_t inWord = readWidth(matrix, {ceilDiv(matrix.columns, 4), matrix.rows});
    matrix.data.expectType({"I32"});
    const Shape awq{matrix.columns, ceilDiv(matrix.rows, 8)};
    if (quantization.method == "awq" || matrix.data.shape == awq) {
        matrix.layout = Int4Layout::Awq;
        matrix.data.expectShape(awq);
    } else {
        matrix.layout = Int4Layout::Gptq;
        matrix.data.expectShape({ceilDiv(matrix.columns, inWord), matrix.rows});
        matrix.zeroOffset = storesZerosLessOne(quantization) ? 1 : 0;
    }
    matrix.scales = tensors.get("scales");
    matrix.scales.expectFloats();
    readGroups(matrix, matrix.scales.shape.empty() ? 1 : matrix.scales.shape.front(), quantization);
    matrix.scales.expectShape({matrix.groups, matrix.rows});
    matrix.zeros = tensors.get("qzeros");
    matrix.zeros->expectType({"I32"});
    matrix.zeros->expectShape({matrix.groups, ceilDiv(matrix.rows, inWord)});
    readGroupOrder(matrix, tensors.find("g_idx"));
}

}  // namespace

StoredMatrix inspectMatrix(const ModuleTensors& tensors, const MatrixPart& part, const QuantizationSpec& quantization) {
    if (const auto inputScale = tensors.find("pre_quant_scale")) {
        inputScale->refuse("scales the layer's input, which the engine does not implement");
    }
    StoredMatrix matrix{.rows = part.rows, .columns = part.columns};
    if (const auto words = tensors.find("qweight")) {
        matrix.data = *words;
        inspectGptqOrAwq(matrix, tensors, quantization);
    } else if (const auto packed = tensors.find("weight_packed")) {
        matrix.data = *packed;
        matrix.data.expectType({"I32", "U8"});
        if (matrix.data.type == "I32") {
            inspectCompressedInt4(matrix, tensors, quantization);
        } else {
            inspectNvfp4(matrix, tensors, false);
        }
    } else {
        matrix.data = tensors.get("weight");
        matrix.data.expectType({"BF16", "F16", "F32", "F8_E4M3", "U8"});
        if (matrix.data.holdsFloats()) {
            matrix.data.expectShape({matrix.rows, matrix.columns});
        } else if (matrix.data.type == "U8") {
            inspectNvfp4(matrix, tensors, true);
        } else {
            inspectFp8(matrix, tensors, quantization);
        }
    }
    return matrix;
}

}  // namespace headcheck
