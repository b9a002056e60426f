#include "app/confirm/kernel_timing.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace headcheck {
namespace {

constexpr int kTimedPrompt = 4096;
constexpr int kTimedContext = 8192;
constexpr int kUsualDraftRows = 16;

int pageBytesOf(const LayerKind& kind) {
    return kind.kvHeads * kind.headSize;
}

// vLLM gives every kind pages of one size in bytes: that of the widest kind's 16 tokens.
int tokensInAPage(const LayerKind& kind, const std::vector<LayerKind>& kinds) {
    const int widest = pageBytesOf(std::ranges::max(kinds, {}, pageBytesOf));
    return 16 * static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(16, widest / pageBytesOf(kind)))));
}

}  // namespace

std::vector<std::string> timedBackends() {
    return {"TRITON_ATTN", "FLASH_ATTN", "FLASHINFER", "FLEX_ATTENTION"};
}

Json timingProblems(const Deployment& deployment) {
    const auto& speculation = deployment.speculation;
    const int rows = speculation && speculation->tokens > 0 ? speculation->tokens + 1 : kUsualDraftRows;
    Json problems = Json::array();
    for (const LayerKind& kind : deployment.layerKinds) {
        if (kind.mla || pageBytesOf(kind) == 0) {
            continue;  // Latent attention has other kernels, and a foreign config may name no heads.
        }
        const int ranks =
            std::max(1, kind.drafter && speculation ? speculation->tensorParallel : deployment.tensorParallel);
        const auto add = [&](const std::string& step, int queries, int keys) {
            const Json shape{{"queries", queries},
                             {"keys", keys},
                             {"heads", std::max(1, kind.queryHeads / ranks)},
                             {"kv_heads", std::max(1, kind.kvHeads / ranks)},
                             {"head_size", kind.headSize},
                             {"causal", !kind.nonCausal},
                             {"window", kind.window},
                             {"scale", 1 / std::sqrt(kind.headSize)},
                             {"page", tokensInAPage(kind, deployment.layerKinds)}};
            problems.push_back({{"layer", kind.key}, {"step", step}, {"shape", shape}});
        };
        if (kind.drafter) {
            const int drafted = speculation && speculation->parallel ? rows : 1;
            add(fmt::format("draft{}_8k", drafted), drafted, kTimedContext);
        } else {
            add("prefill_4k", kTimedPrompt, kTimedPrompt);
            add("decode_8k", 1, kTimedContext);
            add(fmt::format("verify{}_8k", rows), rows, kTimedContext);
        }
    }
    return problems;
}

KernelTimes timeInstalledKernels(const Deployment& deployment, std::vector<std::string> backends, ProbeOptions options,
                                 const std::function<void(const KernelTime&)>& onRow) {
    const Json problems = timingProblems(deployment);
    if (problems.empty()) {
        return {.problem = "this model has no layer that these kernels serve"};
    }
    if (backends.empty()) {
        backends = timedBackends();
    }
    const Json request{
        {"task", "time"}, {"backends", backends}, {"problems", problems}, {"seconds", options.silenceLimit.count()}};
    options.silenceLimit *= 4;  // Each child has the limit to itself, and a figure waits for two rounds of compiling.
    KernelTimes times;
    runProbe(request, options, [&](const Json& event) {
        if (event.at("event") == "device") {
            times.device = event.at("name");
        } else if (event.at("event") == "no_gpu") {
            times.problem = event.at("message");
        } else if (event.at("event") == "timing") {
            times.rows.push_back({event.at("layer"), event.at("step"), event.at("backend"), event.value("us", 0.0),
                                  event.value("nmse", 0.0), event.value("failure", "")});
            if (onRow) {
                onRow(times.rows.back());
            }
        }
    });
    return times;
}

Json toJson(const KernelTimes& times) {
    if (times.device.empty()) {
        return {{"device", nullptr}, {"problem", times.problem}, {"kernels", Json::array()}};
    }
    Json kernels = Json::array();
    for (const KernelTime& row : times.rows) {
        Json entry{{"layer", row.layer}, {"step", row.step}, {"backend", row.backend}};
        entry.update(row.failure.empty() ? Json{{"us", row.us}, {"nmse", row.nmse}} : Json{{"failure", row.failure}});
        kernels.push_back(std::move(entry));
    }
    return {{"device", times.device}, {"kernels", kernels}};
}

}  // namespace headcheck
