#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/protocol/events.h"
#include "engine/text/text_format.h"
#include "engine/text/text_stream.h"

namespace headcheck {

/// What one sequence has written so far.
class Transcript {
public:
    /// `text` may be null.
    Transcript(const TextFormat* text, bool stops, int mostTokens);

    bool finished() const { return result_.stopped || std::ssize(result_.tokens) >= mostTokens_; }
    const SequenceResult& result() const { return result_; }

    NewToken add(std::int32_t token, bool drafted);
    /// The `count` likeliest tokens of the row that gave the latest one.
    void addLogprobs(const std::vector<float>& logits, int count);

private:
    std::optional<TextStream> stream_;
    std::vector<std::int32_t> stopTokens_;
    int mostTokens_;
    SequenceResult result_;
};

}  // namespace headcheck
