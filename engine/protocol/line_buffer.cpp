#include "engine/protocol/line_buffer.h"

#include <fmt/format.h>

#include <utility>

#include "engine/protocol/wire.h"
#include "engine/support/error.h"

namespace headcheck {
namespace {

[[noreturn]] void refuseLongLine() {
    throw InputError(fmt::format("a line is longer than {} MB", kMaxLineBytes >> 20));
}

}  // namespace

std::optional<std::string> LineBuffer::takeLine() {
    for (std::size_t end = held_.find('\n', searched_); end != std::string::npos; end = held_.find('\n', searched_)) {
        const std::size_t start = start_;
        searched_ = start_ = end + 1;
        if (std::exchange(skipping_, false)) {
            continue;
        }
        if (end - start > kMaxLineBytes) {
            refuseLongLine();
        }
        return held_.substr(start, end - start);
    }
    held_.erase(0, skipping_ ? held_.size() : start_);
    start_ = 0;
    searched_ = held_.size();
    if (held_.size() > kMaxLineBytes) {
        skipping_ = true;
        refuseLongLine();
    }
    return std::nullopt;
}

}  // namespace headcheck
