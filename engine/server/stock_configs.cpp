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

Json gemma31bConfig(StockFormat format) {
    Json config = largeGemmaConfig(R"({"hidden_size": 5376, "intermediate_size": 21504, "num_hidden_layers": 60,
        "num_attention_heads": 32, "num_key_value_heads": 16, "num_global_key_value_heads": 4})");
    if (format == StockFormat::Fp8) {
        config["quantization_config"] = parseJson(R"({"quant_method": "compressed-tensors", "format": "float-quantized",
            "ignore": ["lm_head"], "config_groups": {"all": {"targets": ["Linear"],
            "weights": {"num_bits": 8, "type": "float", "strategy": "channel"},
            "input_activations": {"num_bits": 8, "type": "float", "strategy": "token", "dynamic": true}}}})",
                                                  "a stock config");
    } else if (format == StockFormat::Int4) {
        config["quantization_config"] = {{"quant_method", "auto-round"}, {"bits", 4}, {"group_size", 128}};
    } else if (format == StockFormat::Awq) {
        config["quantization_config"] = {{"quant_method", "awq"}, {"bits", 4}, {"group_size", 32}};
    }
    return config;
}

Json gemma26bConfig() {
    return largeGemmaConfig(R"({"hidden_size": 2816, "intermediate_size": 2112, "num_hidden_layers": 30,
        "num_attention_heads": 16, "num_key_value_heads": 8, "num_global_key_value_heads": 2,
        "enable_moe_block": true, "num_experts": 128, "top_k_experts": 8, "moe_intermediate_size": 704})");
}

Json stockDflashConfig(const ModelSpec& target) {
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

Json stockAssistantConfig(const ModelSpec& target) {
    const bool small = target.hiddenSize < 2816;
    Json text = parseJson(R"({"model_type": "gemma4_text", "num_hidden_layers": 4, "hidden_size_per_layer_input": 0,
        "attention_k_eq_v": true, "layer_types": ["sliding_attention", "sliding_attention", "sliding_attention",
        "full_attention"]})",
                          "a stock config");
    text["hidden_size"] = small ? 256 : 1024;
    text["intermediate_size"] = small ? 2048 : 8192;
    text["vocab_size"] = target.vocabulary;
    for (const LayerSpec& layer : target.layers) {
        const bool full = layer.type == AttentionType::Full;
        text["num_attention_heads"] = small && layer.heads == 8 && layer.kvHeads <= 4 ? 4 : layer.heads;
        text[full ? "num_global_key_value_heads" : "num_key_value_heads"] = layer.kvHeads;
        text[full ? "global_head_dim" : "head_dim"] = layer.headSize;
        if (!full) {
            text["sliding_window"] = layer.window;
        }
    }
    return {{"model_type", "gemma4_assistant"},
            {"dtype", "bfloat16"},
            {"backbone_hidden_size", target.hiddenSize},
            {"use_ordered_embeddings", small && target.vocabulary % 2048 == 0},
            {"text_config", text}};
}

}  // namespace headcheck
