#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Names are those of transformers without "model." or "model.language_model." in front.
namespace headcheck {

/// A rank's part of the rows or columns.
struct Share {
    std::int64_t first = 0;
    std::int64_t count = 0;
};

/// A linear layer or an embedding, with the size that the config gives it.
struct MatrixPart {
    std::string module;  ///< "layers.3.self_attn.q_proj", "embed_tokens", "lm_head", "fc".
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::optional<Share> rowShare;
    std::optional<Share> columnShare;

    Share keptRows() const { return rowShare.value_or(Share{0, rows}); }
    Share keptColumns() const { return columnShare.value_or(Share{0, columns}); }
};

/// The experts of one layer.
struct ExpertLayer {
    std::string layer;  ///< "layers.3".
    std::int64_t experts = 0;
    std::int64_t hiddenSize = 0;
    std::int64_t intermediateSize = 0;
    std::optional<Share> intermediateShare;
};

}  // namespace headcheck
