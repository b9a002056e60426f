#include "engine/server/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <new>

#include "engine/server/session.h"
#include "engine/server/tasks.h"
#include "engine/support/error.h"
#include "kernels/errors.h"

namespace headcheck {
namespace {

constexpr int kMaxBatch = 1024;
constexpr int kMaxSequenceTokens = 1 << 21;
constexpr int kMaxDraftTokens = 63;
constexpr int kMaxRanks = 64;
// These two keep a result within one line of the protocol.
constexpr int kMaxBatchTokens = 1 << 21;
constexpr int kMaxReportedLogprobs = 400000;

void requireWithin(std::string_view name, double value, double least, double most) {
    if (std::isnan(value) || value < least || value > most) {
        throw RunFailure(ErrorKind::BadRequest, fmt::format("{} must lie between {:.10g} and {:.10g}, and is {:.10g}.",
                                                            name, least, most, value));
    }
}

void checkShape(const TimedShape& shape) {
    requireWithin("A shape's keys", shape.keys, 1, 1 << 20);
    requireWithin("A shape's queries", shape.queries, 1, std::min(shape.keys, 1 << 14));
    requireWithin("A shape's heads", shape.heads, 1, 256);
    requireWithin("A shape's KV heads", shape.kvHeads, 1, shape.heads);
    requireWithin("A shape's head size", shape.headSize, 1, 1024);
    requireWithin("A shape's window", shape.window, 0, kMaxSequenceTokens * 8);
}

void checkRequest(const RunRequest& request) {
    const auto sequences = static_cast<double>(std::max<std::int64_t>({request.batch, std::ssize(request.prompts), 1}));
    requireWithin("The batch", request.batch < 0 ? request.batch : sequences, 1, kMaxBatch);
    requireWithin("The number of new tokens", request.newTokens, 0, kMaxSequenceTokens);
    requireWithin("The number of drafts", request.draftTokens, 0, kMaxDraftTokens);
    requireWithin("The tensor-parallel size", request.ranks, 1, kMaxRanks);
    requireWithin("The prefill chunk", request.prefillChunk, 0, 1 << 16);
    requireWithin("The temperature", request.sampling.temperature, 0, 1000);
    requireWithin("Top-k", request.sampling.topK, 0, kMaxVocabulary);
    requireWithin("Top-p", request.sampling.topP, 1e-6, 1);
    requireWithin("The assumed acceptance", request.assumedAcceptance, 0, kMaxDraftTokens + 1);
    requireWithin("The number of log-probabilities in all",
                  request.logprobs * sequences * (request.newTokens > 0 ? request.newTokens : 64), 0,
                  kMaxReportedLogprobs);
    double longest = 0;
    for (const Prompt& prompt : request.prompts) {
        requireWithin("The prompt's length", prompt.length, 0, kMaxSequenceTokens);
        requireWithin("The prompt's size in bytes", static_cast<double>(prompt.text.size()), 0, kMaxSequenceTokens);
        longest =
            std::max<double>({longest, static_cast<double>(prompt.length), static_cast<double>(prompt.tokenIds.size()),
                              static_cast<double>(prompt.text.size())});
    }
    const auto swept = [&](SweepAxis axis, double otherwise) -> double {
        if (request.task != Task::Sweep || request.sweepAxis != axis) {
            return otherwise;
        }
        return request.sweepValues.empty() ? 1 : std::ranges::max(request.sweepValues);
    };
    const int mostOnAxis[] = {kMaxSequenceTokens, kMaxBatch, kMaxDraftTokens};
    for (const int value : request.sweepValues) {
        requireWithin("A value of the sweep", value, 1, mostOnAxis[static_cast<int>(request.sweepAxis)]);
    }
    requireWithin("The number of tokens in all",
                  swept(SweepAxis::Batch, sequences) * (swept(SweepAxis::Context, longest) + request.newTokens), 0,
                  kMaxBatchTokens);
    std::ranges::for_each(request.shapes, checkShape);
    backendNamed(request.attention);
    backendNamed(request.drafterAttention.empty() ? "auto" : request.drafterAttention);
}

}  // namespace

RunResult Engine::dispatch(const RunRequest& request, const RunChannel& channel) {
    switch (request.task) {
    case Task::Generate:
        return generate(store_, request, channel);
    case Task::Sweep:
        return sweep(store_, request, channel);
    case Task::BenchSteps:
        return benchSteps(store_, request, channel);
    case Task::BenchAttention:
        return benchAttention(store_, request, channel);
    case Task::ListModels:
        break;
    }
    return {.models = findModels(request.searchFolders)};
}

RunResult Engine::run(const RunRequest& request, const RunChannel& channel) {
    constexpr const char* kFreeMemory = "Close other programs that use the device, or make the run smaller.";
    try {
        checkRequest(request);
        return dispatch(request, channel);
    } catch (const RunFailure&) {
        throw;
    } catch (const InputError& error) {
        throw RunFailure(ErrorKind::BadCheckpoint, error.what());
    } catch (const kernels::OutOfMemory& error) {
        store_.unload();
        throw RunFailure(
            RunError{ErrorKind::OutOfMemory, error.what(), kFreeMemory, request.slicing != Slicing::Always});
    } catch (const std::bad_alloc&) {
        store_.unload();
        throw RunFailure(ErrorKind::OutOfMemory, "The host ran out of memory.", kFreeMemory);
    } catch (const kernels::DeviceLost& error) {
        throw RunFailure(ErrorKind::DeviceLost, error.what(), "The next run starts a new engine.");
    } catch (const kernels::DeviceUnavailable& error) {
        throw RunFailure(ErrorKind::Refused, error.what(),
                         "`headcheck doctor` says what was found and what to install.");
    } catch (const std::invalid_argument& error) {
        throw RunFailure(ErrorKind::Refused, fmt::format("The kernels cannot run this model: {}.", error.what()));
    } catch (const std::exception& error) {
        throw RunFailure(ErrorKind::Internal, error.what(), "The next run starts a new engine.");
    }
}

}  // namespace headcheck
