#include "engine/measure/repeat_timer.h"

#include <vector>

#include "engine/measure/statistics.h"

namespace headcheck {

double repeatedMs(kernels::Device& device, const std::function<void()>& work) {
    constexpr double kBudgetMs = 20;
    constexpr std::size_t kMostReplays = 25;
    // The timer is part of the graph, which keeps the launch out of the figure.
    const std::unique_ptr<kernels::Stopwatch> stopwatch = device.stopwatch();
    const kernels::Graph graph = device.capture([&] {
        stopwatch->start();
        work();
        stopwatch->stop();
    });
    std::vector<double> times;
    double total = 0;
    while (total < kBudgetMs && times.size() < kMostReplays) {
        graph();
        total += times.emplace_back(stopwatch->milliseconds());
    }
    return *medianOf(times);
}

}  // namespace headcheck
