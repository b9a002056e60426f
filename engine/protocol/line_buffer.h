#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace headcheck {

/// Cuts a stream of bytes into lines, and never holds much more than kMaxLineBytes of one.
class LineBuffer {
public:
    void append(std::string_view bytes) { held_.append(bytes); }

    /// The next whole line, without its end. Throws InputError once for a line that is too long, and skips it.
    std::optional<std::string> takeLine();

    /// What has come of an unfinished line.
    std::string_view rest() const { return std::string_view(held_).substr(start_); }

private:
    std::string held_;
    std::size_t start_ = 0;
    std::size_t searched_ = 0;
    bool skipping_ = false;
};

}  // namespace headcheck
