#include "engine/server/stock_configs.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace headcheck {
namespace {

Json largeGemmaConfig(std::string_view sizes) {
    Json config = parseJson(R"({"model_type": "gemma4_text", "dtype": "bfloat16", "sliding_window": 1024,
        "max_position_embeddings": 262144, "hidden_size_per_layer_input": 0, "attention_k_eq_v": true,
        "final_logit_softcapping": 30, "use_bidirectional_attention": "vision"})",
                            "a stock config");
    config.update(parseJson(sizes, "a stock config"));
    return config;
}

}  // namespace

Json gemma31bConfig(WeightEncoding encoding) {
    Json config = largeGemmaConfig(R"({"hidden_size": 5376, "intermediate_size": 21504, "num_hidden_layers": 60,
        "num_attention_heads": 32, "num_key_value_heads": 16, "num_global_key_value_heads": 4})");
    if (encoding == WeightEncoding::Fp8) {
        config["quantization_config"] = parseJson(R"({"quant_method": "compressed-tensors", "format": "float-quantized",
            "ignore": ["lm_head"], "config_groups": {"all": {"targets": ["Linear"],
            "weights": {"num_bits": 8, "type": "float", "strategy": "channel"}}}})",
                                                  "a stock config");
    } else if (encoding == WeightEncoding::Int4) {
        config["quantization_config"] = {{"quant_method", "auto-round"}, {"bits", 4}, {"group_size", 128}};
    }
    return config;
}

Json gemma26bConfig() {
    return largeGemmaConfig(R"({"hidden_size": 2816, "intermediate_size": 2112, "num_hidden_layers": 30,
        "num_attention_heads": 16, "num_key_value_heads": 8, "num_global_key_value_heads": 2,
        "enable_moe_block": true, "num_experts": 128, "top_k_experts": 8, "moe_intermediate_size": 704})");
}

Json stockDrafterConfig(const ModelSpec& target) {
    constexpr int kTaps = 6;
    const int lastLayer = static_cast<int>(target.layers.size()) - 1;
    std::set<int> taps;
    for (int tap = 0; tap < kTaps; ++tap) {
        const auto spread = static_cast<int>(std::lround(1 + tap * (lastLayer - 3.0) / (kTaps - 1)));
        taps.insert(std::clamp(spread, 0, std::max(lastLayer, 0)));
    }
    const int kvHeads = target.hiddenSize >= 2048 ? 8 : 4;
    Json config = parseJson(R"({"model_type": "qwen3", "dtype": "bfloat16", "block_size": 16, "num_hidden_layers": 5,
        "head_dim": 128, "rope_theta": 1000000, "sliding_window": 2048, "layer_types": ["sliding_attention",
        "sliding_attention", "sliding_attention", "sliding_attention", "full_attention"]})",
                            "a stock config");
    config["hidden_size"] = target.hiddenSize;
    config["intermediate_size"] = 2 * target.hiddenSize;
    config["vocab_size"] = target.vocabulary;
    config["num_attention_heads"] = kvHeads * std::clamp(target.hiddenSize / 640, 1, 8);
    config["num_key_value_heads"] = kvHeads;
    config["final_logit_softcapping"] = target.logitSoftCap;
    config["dflash_config"] = {{"mask_token_id", std::min(4, target.vocabulary - 1)}, {"target_layer_ids", taps}};
    return config;
}

}  // namespace headcheck
