#include "engine/server/transcript.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace headcheck {

Transcript::Transcript(const TextFormat* text, bool stops, int mostTokens) : mostTokens_(mostTokens) {
    if (text) {
        stream_.emplace(text->tokenizer());
        stopTokens_ = stops ? text->stopTokens() : stopTokens_;
    }
}

NewToken Transcript::add(std::int32_t token, bool drafted) {
    result_.tokens.push_back(token);
    result_.stopped = std::ranges::binary_search(stopTokens_, token);
    NewToken added{.id = token, .drafted = drafted};
    if (stream_) {
        added.text = result_.stopped ? "" : stream_->push(token);
        added.text += finished() ? stream_->finish() : "";
        result_.text += added.text;
    }
    return added;
}

void Transcript::addLogprobs(const std::vector<float>& logits, int count) {
    std::vector<int> ids(logits.size());
    std::iota(ids.begin(), ids.end(), 0);
    const auto last = ids.begin() + std::min<std::ptrdiff_t>(count, std::ssize(ids));
    std::partial_sort(ids.begin(), last, ids.end(), [&](int one, int other) {
        return logits[one] != logits[other] ? logits[one] > logits[other] : one < other;
    });
    const double best = logits[ids.front()];
    double sum = 0;
    for (const float logit : logits) {
        sum += std::exp(logit - best);
    }
    std::vector<TokenLogprob>& row = result_.logprobs.emplace_back();
    for (auto id = ids.begin(); id != last && std::isfinite(logits[*id]); ++id) {
        row.push_back({*id, logits[*id] - best - std::log(sum)});
    }
}

}  // namespace headcheck
