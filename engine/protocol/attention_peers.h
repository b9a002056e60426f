#pragma once

#include <string_view>

namespace headcheck {

/// What stands beside a row of the attention benchmark: the fastest other kernel, and the limit, both on an H100.
struct AttentionPeer {
    std::string_view shape;
    std::string_view name;
    double microseconds = 0;
    double limitMicroseconds = 0;
};

inline constexpr AttentionPeer kAttentionPeers[] = {
    {"full512_prefill_4k", "vLLM FA4", 1551.4, 796.9},   {"full512_prefill_16k", "vLLM FA4", 24038.5, 12748.7},
    {"slide256_prefill_4k", "vLLM FA4", 232.2, 174.3},   {"slide256_prefill_16k", "FA4", 945.5, 771.9},
    {"full512_decode_b1_8k", "FlashInfer", 36.8, 21.6},  {"full512_decode_b1_64k", "vLLM FA4", 185.8, 172.4},
    {"full512_decode_b16_8k", "vLLM FA4", 353.2, 345.1}, {"slide256_decode_b1", "cuDNN", 14.3, 5.4},
    {"slide256_decode_b16", "FA4", 91.9, 86.4},          {"full512_verify16_8k", "vLLM FA4", 49.3, 21.9},
    {"slide256_verify16_8k", "vLLM FA4", 16.8, 5.6},     {"draft256_block8_8k", "vLLM FA4", 54.3, 43.2},
    {"draft128_block16_8k", "vLLM FA4", 23.8, 10.9},
};

}  // namespace headcheck
