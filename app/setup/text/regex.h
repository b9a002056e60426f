#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace headcheck::pasted {

/// A regular expression on bytes, in which ^ and $ stand for the ends of lines. Safe to share between threads.
class Regex {
public:
    struct Match {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::array<std::string_view, 8> groups;  ///< They point into the text; empty where a group took no part.

        std::string_view operator[](std::size_t group) const { return groups.at(group); }
    };

    explicit Regex(std::string_view expression);

    std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
    std::optional<Match> last(std::string_view text) const;
    std::vector<Match> all(std::string_view text, std::size_t limit = 4096) const;
    bool occursIn(std::string_view text) const { return find(text).has_value(); }

private:
    std::shared_ptr<void> code_;
};

}  // namespace headcheck::pasted
