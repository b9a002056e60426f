#include "engine/measure/attention_probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "engine/measure/repeat_timer.h"
#include "engine/runtime/run_failure.h"

namespace headcheck {
namespace {

constexpr std::size_t kMostRotatedCalls = 16;

void addError(BackendResult& result, kernels::Device& device, const AttentionCall& call) {
    const kernels::AttentionError error = kernels::attentionError(call.problem, call.tensors, device.attentionDevice());
    if (std::isfinite(error.nmse) && std::isfinite(error.maxAbs)) {
        result.nmse = error.nmse;
        result.maxAbs = error.maxAbs;
    } else {
        result.refusals = {"its output holds NaN or infinity"};
    }
}

void measureBackend(BackendResult& result, kernels::AttentionBackend backend, kernels::Device& device,
                    std::span<const AttentionCall> calls) {
    const auto attend = [&](const AttentionCall& call) {
        kernels::attend(backend, call.problem, call.tensors, device.attentionDevice());
    };
    const AttentionCall& last = calls.back();
    const kernels::AttentionProblem& problem = last.problem;
    // All bits set is NaN, so a backend cannot pass on what the one before it wrote.
    device.fillBytes(
        last.tensors.output, 0xff,
        std::size_t{1} * problem.rows() * problem.queryHeads * problem.headSize * bytesOf(problem.activations));
    attend(last);
    addError(result, device, last);
    const std::span<const AttentionCall> timed =
        backend == kernels::AttentionBackend::Reference ? calls.last(1) : calls;
    if (result.refusals.empty()) {
        result.us = 1000 * repeatedMs(device, [&] { std::ranges::for_each(timed, attend); }) /
                    static_cast<double>(timed.size());
    }
}

/// Every backend's refusal, or its error on the last call and its time over all of them. The calls differ only in
/// their keys and values, so that no backend finds those in the processor's cache. Overwrites their output.
std::vector<BackendResult> compareBackends(kernels::Device& device, std::span<const AttentionCall> calls,
                                           const std::string& kind, Phase phase) {
    std::vector<BackendResult> results;
    for (const kernels::AttentionBackend backend : kernels::kAttentionBackends) {
        BackendResult result{.kind = kind,
                             .backend = std::string(kernels::nameOf(backend)),
                             .phase = phase,
                             .chosen = backend == calls.back().backend,
                             .refusals = kernels::supports(backend, calls.back().problem, device.attentionDevice())};
        try {
            if (result.refusals.empty()) {
                measureBackend(result, backend, device, calls);
            }
        } catch (const std::invalid_argument& refusal) {
            result.refusals = {refusal.what()};
        }
        results.push_back(std::move(result));
    }
    return results;
}

}  // namespace

void AttentionProbe::afterAttention(const PlannedLayer& layer, const AttentionCall& call) {
    std::vector<AttentionCall>& calls = calls_[layer.kind];
    std::erase_if(calls, [&](const AttentionCall& earlier) { return earlier.problem != call.problem; });
    calls.push_back(call);
    if (!layer.lastOfKind) {
        return;
    }
    BackendResult own{
        .kind = layer.kind, .backend = std::string(kernels::nameOf(call.backend)), .phase = phase_, .chosen = true};
    addError(own, *device_, call);
    if (!own.nmse) {
        throw RunFailure(ErrorKind::NotFinite,
                         fmt::format("The attention of layer {} ({}) gave NaN or infinity.", layer.index, layer.kind));
    }
    if (!allBackends_) {
        results_.push_back(own);
        return;
    }
    // Only this layer's queries are still there, so every call reads them.
    for (AttentionCall& earlier : calls) {
        earlier.tensors.queryStride = call.tensors.queryStride;
    }
    const auto rotated = std::span(calls).last(std::min(calls.size(), kMostRotatedCalls));
    std::ranges::move(compareBackends(*device_, rotated, layer.kind, phase_), std::back_inserter(results_));
    kernels::attend(call.backend, call.problem, call.tensors, device_->attentionDevice());
}

std::vector<KindError> worstErrors(const std::vector<BackendResult>& results) {
    std::vector<KindError> errors;
    for (const BackendResult& result : results) {
        if (!result.chosen || !result.nmse) {
            continue;
        }
        auto error = std::ranges::find(errors, result.kind, &KindError::kind);
        if (error == errors.end()) {
            error = errors.insert(error, {.kind = result.kind, .backend = result.backend});
        }
        if (*result.nmse > error->nmse) {
            error->nmse = *result.nmse;
            error->backend = result.backend;
        }
        error->maxAbs = std::max(error->maxAbs, *result.maxAbs);
    }
    return errors;
}

}  // namespace headcheck
