#include "engine/weights/weight_source.h"

#include <fmt/format.h>

#include "engine/model/config_view.h"
#include "engine/support/error.h"

namespace headcheck {

kernels::WeightShape WeightSource::Stack::denseShape() const {
    std::int64_t rows = 0;
    for (const MatrixPart& part : parts) {
        rows += part.keptRows().count;
    }
    return {.rows = rows / experts, .columns = parts.front().keptColumns().count, .experts = experts};
}

void requireKnownEncoding(const ModelSpec& spec, const std::string& source) {
    const QuantizationSpec& quantization = spec.quantization;
    if (quantization.encoding == WeightEncoding::Other) {
        throw InputError(
            fmt::format("{}: the engine does not run weights of {} bits quantized by \"{:.40}\". It runs bf16, fp16, "
                        "fp32, FP8, NVFP4, and int4 from compressed-tensors, GPTQ, AWQ or AutoRound",
                        source, quantization.bits, quantization.method));
    }
    const ConfigView settings = ConfigView(spec.config(), source + ": ").child("quantization_config");
    if (!settings.child("transform_config").json().empty()) {
        settings.refuse("transform_config", "rotates the weights, which the engine does not implement");
    }
}

}  // namespace headcheck
