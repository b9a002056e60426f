#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <vector>

namespace headcheck {

inline std::optional<double> medianOf(std::vector<double> values) {
    if (values.empty()) {
        return std::nullopt;
    }
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

struct Interval {
    double low = 0;
    double high = 0;
};

/// What lies `skipped` places from each end of the sorted values.
inline Interval innerRangeOf(std::vector<double> values, std::size_t skipped) {
    std::ranges::sort(values);
    return {values.at(skipped), values.at(values.size() - 1 - skipped)};
}

/// Where the median lies with about 95% confidence, whatever the distribution. Fewer than six values cannot say.
inline std::optional<Interval> medianIntervalOf(const std::vector<double>& values) {
    const auto count = static_cast<double>(values.size());
    if (count < 6) {
        return std::nullopt;
    }
    return innerRangeOf(values, static_cast<std::size_t>(std::max(0.0, (count - 1 - 1.96 * std::sqrt(count)) / 2)));
}

/// Time on the host since it was made.
class WallClock {
public:
    double ms() const {
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace headcheck
