#include "engine/measure/lap_timer.h"

#include <algorithm>
#include <span>

namespace headcheck {

void LapTimer::before(const WorkLabel& label) {
    if (used_ > 0 && detail_ == Detail::Layers) {
        const WorkLabel& running = laps_[used_ - 1].label;
        if (running.layer == label.layer && running.standsFor == label.standsFor) {
            return;
        }
    }
    end();
    if (used_ == laps_.size()) {
        laps_.push_back({.stopwatch = device_->stopwatch()});
    }
    Lap& lap = laps_[used_++];
    lap.label = label;
    lap.stopwatch->start();
}

void LapTimer::end() {
    if (used_ > 0) {
        laps_[used_ - 1].stopwatch->stop();
    }
}

double LapTimer::wholeModelMs() const {
    double ms = 0;
    for (const Lap& lap : std::span(laps_).first(used_)) {
        ms += lap.stopwatch->milliseconds() * lap.label.standsFor;
    }
    return ms;
}

std::vector<OperationTime> LapTimer::operations() const {
    std::vector<OperationTime> times;
    for (const Lap& lap : std::span(laps_).first(used_)) {
        const WorkLabel& label = lap.label;
        auto time = std::ranges::find_if(times, [&](const OperationTime& known) {
            return known.layer == label.layer && known.kind == label.kind && known.operation == label.operation;
        });
        if (time == times.end()) {
            time = times.insert(time, {std::string(label.kind), label.layer, std::string(label.operation)});
        }
        time->ms += lap.stopwatch->milliseconds() * label.standsFor;
    }
    return times;
}

}  // namespace headcheck
