#pragma once

#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck::test {

/// Writes random programs from a grammar, in which "@name@" stands for one of the texts under that name.
class Generator {
public:
    using Grammar = std::map<std::string, std::vector<std::string>, std::less<>>;

    Generator(const Grammar& grammar, unsigned seed) : grammar_(grammar), random_(seed) {}

    /// Past a few levels, each name takes its first text, which must end the nesting. The lines of a text that stands
    /// after blanks at the start of a line get those blanks too.
    std::string expand(std::string_view text, int depth = 0);

private:
    const Grammar& grammar_;
    std::mt19937 random_;
};

}  // namespace headcheck::test
