#include <algorithm>
#include <bit>

#include "app/verdict/stages/backend_choice.h"
#include "app/verdict/stages/refusal.h"
#include "app/verdict/stages/stages.h"

namespace headcheck {
namespace {

void checkFlexBlock(const Deployment& deployment, const LayerVerdict& row, const MemoryPlan& memory,
                    const Refuser& refuse) {
    const auto uneven = std::ranges::find_if(memory.groups, [](const CacheGroup& group) {
        return group.blockTokens > 0 && !std::has_single_bit(static_cast<std::uint64_t>(group.blockTokens));
    });
    if (uneven != memory.groups.end() && deployment.arg("attention-config", "flex_attn_kv_block_size").is_null()) {
        refuse({"flex-block-size", "FLEX_ATTENTION needs blocks whose size is a power of two",
                fmt::format("The cache's blocks hold {} tokens here.", uneven->blockTokens), flagsBehind(row)},
               "flex_block_power_of_two", uneven->blockTokens, "None");
    }
}

}  // namespace

std::string builderError(const Deployment& deployment, const LayerKind& kind, const std::string& backend) {
    if (backend != "FLASHINFER") {
        return "";
    }
    const Release& release = *deployment.release;
    const int capability = deployment.gpu.capability;
    std::optional<std::string> error;
    if (kind.kvCacheDtype == "nvfp4") {
        error = release.message("flashinfer_nvfp4_unfinished");
        error = error || capability / 10 == 10 ? error : release.message("flashinfer_nvfp4_gpu");
    }
    if (kind.kvCacheDtype.ends_with("float16") && kind.kvCacheDtype != deployment.dtype) {
        error = "AssertionError";  // An unquantized cache must have the model's dtype.
    }
    if (!error && kind.window > 0 && capability == 90) {
        error = release.message("flashinfer_windows_on_hopper");
    }
    return error.value_or("");
}

void warmUp(const Deployment& deployment, Verdict& verdict) {
    const Refuser refuse(*deployment.release, verdict, Stage::Warmup);
    for (const LayerVerdict& row : verdict.layers) {
        if (std::string error = builderError(deployment, row.kind, row.backend); !error.empty()) {
            Finding finding = blockerOf(
                {"backend-fails-at-warmup",
                 fmt::format("{} gives up on {} at warm-up", row.backend, row.kind.description()),
                 "vLLM's selector lets it through, and it refuses only once the weights are loaded.", flagsBehind(row)},
                Stage::Warmup, std::move(error));
            finding.layer = row.kind.key;
            verdict.add(std::move(finding));
        }
    }
    const auto flex = std::ranges::find(verdict.layers, "FLEX_ATTENTION", &LayerVerdict::backend);
    if (flex != verdict.layers.end() && verdict.memory) {
        checkFlexBlock(deployment, *flex, *verdict.memory, refuse);
    }
}

}  // namespace headcheck
