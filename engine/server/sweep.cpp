#include <algorithm>

#include "engine/server/tasks.h"

namespace headcheck {
namespace {

std::vector<int> defaultSweepValues(SweepAxis axis, bool onGpu, std::int64_t maxPositions) {
    if (axis == SweepAxis::Batch) {
        return onGpu ? std::vector{1, 2, 4, 8, 16, 32} : std::vector{1, 2, 4};
    }
    if (axis == SweepAxis::DraftLength) {
        return {1, 3, 5, 7, 11, 15};
    }
    std::vector<int> lengths = onGpu ? std::vector{128, 512, 2048, 8192, 32768} : std::vector{16, 32, 64, 128};
    std::erase_if(lengths, [&](int length) { return maxPositions > 0 && length > maxPositions && length > 128; });
    return lengths;
}

RunRequest sweepPointRequest(RunRequest request, int value, bool onGpu) {
    request.measure = {.errors = false};
    request.logprobs = 0;
    request.newTokens = onGpu ? 24 : 5;
    if (request.sweepAxis == SweepAxis::Context) {
        request.prompts = {{.length = value}};
    } else if (request.sweepAxis == SweepAxis::Batch) {
        request.prompts.resize(1);
        request.batch = value;
    } else {
        request.draftTokens = value;
    }
    return request;
}

}  // namespace

RunResult sweep(ModelStore& store, const RunRequest& request, const RunChannel& channel) {
    const ChosenModels models = chooseModels(request);
    if (request.sweepAxis == SweepAxis::DraftLength && !models.drafter) {
        throw RunFailure(ErrorKind::BadRequest, "A sweep over the draft length needs a drafter.");
    }
    const bool onGpu = store.devices().first(request).facts().kind == kernels::DeviceKind::Cuda;
    const std::vector<int> values = request.sweepValues.empty()
                                        ? defaultSweepValues(request.sweepAxis, onGpu, models.target.spec.maxPositions)
                                        : request.sweepValues;
    RunResult result;
    RunRequest common = request;
    const RunChannel quiet{.cancelled = channel.cancelled};
    for (const int value : values) {
        channel.report(
            Progress{"Sweeping", static_cast<double>(result.sweep.size()) / static_cast<double>(values.size())});
        SweepPoint point{.value = value};
        try {
            const RunResult run = generate(store, sweepPointRequest(common, value, onGpu), quiet);
            if (run.info.attentionOnly) {
                throw RunFailure(ErrorKind::Refused, "A sweep times whole steps, and only attention can run here.",
                                 "Time the attention layers at each length in a run of its own.");
            }
            point.timing = run.timing;
            if (result.sweep.empty()) {
                // One curve must not mix measured and extrapolated points.
                common.slicing = run.info.extrapolated ? Slicing::Always : Slicing::Never;
                channel.report(result.info = run.info);
            }
        } catch (const RunFailure& failure) {
            if (result.sweep.empty() || failure.error().kind != ErrorKind::OutOfMemory) {
                throw;
            }
            point.refusal = failure.what();
        }
        channel.report(result.sweep.emplace_back(point));
    }
    return result;
}

}  // namespace headcheck
