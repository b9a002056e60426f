#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "engine/text/tokenizer.h"

namespace headcheck {

/// Turns tokens into text as they come, holding back the bytes of an unfinished character.
class TextStream {
public:
    explicit TextStream(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {}

    /// Whole characters only; may be empty.
    std::string push(std::int32_t id);
    /// U+FFFD if the last character was left unfinished.
    std::string finish();

private:
    Tokenizer tokenizer_;
    std::string pending_;
};

}  // namespace headcheck
