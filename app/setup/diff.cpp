#include "app/setup/diff.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/support/text.h"

namespace headcheck {
namespace {

using Lines = std::span<const std::string_view>;

struct DiffLine {
    char sign;
    std::string_view text;
};

/// By the longest common subsequence. Where the table for that would be large, by looking a few lines ahead.
void appendDifferences(Lines before, Lines after, std::vector<DiffLine>& out) {
    const std::size_t width = after.size() + 1;
    const bool exact = (before.size() + 1) * width <= 4'000'000;
    std::vector<std::uint16_t> common(exact ? (before.size() + 1) * width : 0);
    for (std::size_t row = exact ? before.size() : 0; row-- > 0;) {
        for (std::size_t column = after.size(); column-- > 0;) {
            const std::size_t cell = row * width + column;
            common[cell] = before[row] == after[column] ? common[cell + width + 1] + 1
                                                        : std::max(common[cell + width], common[cell + 1]);
        }
    }
    for (std::size_t row = 0, column = 0; row < before.size() || column < after.size();) {
        const auto removes = [&] {
            const Lines ahead = after.subspan(column, std::min<std::size_t>(16, after.size() - column));
            return exact ? common[(row + 1) * width + column] >= common[row * width + column + 1]
                         : std::ranges::find(ahead, before[row]) == ahead.end();
        };
        if (row < before.size() && column < after.size() && before[row] == after[column]) {
            out.push_back({' ', before[row++]});
            ++column;
        } else if (column == after.size() || (row < before.size() && removes())) {
            out.push_back({'-', before[row++]});
        } else {
            out.push_back({'+', after[column++]});
        }
    }
}

std::vector<std::string_view> linesOfText(std::string_view text) {
    std::vector<std::string_view> lines = splitAt(text, '\n');
    if (!lines.empty() && lines.back().empty()) {
        lines.pop_back();
    }
    return lines;
}

}  // namespace

std::string lineDiff(std::string_view before, std::string_view after, int context) {
    std::vector<DiffLine> lines;
    appendDifferences(linesOfText(before), linesOfText(after), lines);
    const std::size_t reach = std::max(context, 0);
    std::string diff;
    std::size_t shownUntil = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        if (lines[index].sign == ' ') {
            continue;
        }
        const std::size_t first = std::max(shownUntil, index - std::min(index, reach));
        diff += !diff.empty() && first > shownUntil ? "...\n" : "";
        shownUntil = std::min(index + reach + 1, lines.size());
        for (std::size_t shown = first; shown < shownUntil; ++shown) {
            diff += std::string{lines[shown].sign, ' '} + std::string(lines[shown].text) + "\n";
        }
    }
    return diff;
}

}  // namespace headcheck
