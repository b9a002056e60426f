#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "app/verdict/fixes/move.h"
#include "app/verdict/memory/page_sizes.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr double kSafeUtilization = 0.95;

void addUtilization(std::vector<Move>& moves, const Deployment& deployment, double utilization) {
    const bool raises = utilization > deployment.gpuMemoryUtilization;
    moves.push_back({"utilization",
                     4,
                     fmt::format("{} --gpu-memory-utilization to {}", raises ? "raise" : "lower", utilization),
                     raises ? "Little is left for other programs on the GPU." : "The cache is a little smaller.",
                     {Change::setFlag("gpu-memory-utilization", utilization)}});
}

void addShorterContext(std::vector<Move>& moves, const MemoryPlan& plan) {
    const std::int64_t step = plan.longestSafeContext >= 65536 ? 4096 : plan.longestSafeContext >= 4096 ? 1024 : 256;
    const std::int64_t context = plan.longestSafeContext / step * step;
    if (context < 512 || context >= plan.contextTokens) {
        return;
    }
    // Halving a long context hurts less than halving a short one.
    const double halvings = std::log2(static_cast<double>(plan.contextTokens) / static_cast<double>(context));
    moves.push_back(
        {"context",
         8 + 5 * halvings + 80000.0 / static_cast<double>(context),
         fmt::format("lower --max-model-len to {}", context),
         fmt::format("A request holds {} tokens, not {}.", withThousands(context), withThousands(plan.contextTokens)),
         {Change::setFlag("max-model-len", context)}});
}

void addSmallerBudgets(std::vector<Move>& moves, const Deployment& deployment) {
    // One video of Gemma-4 takes 2,496 tokens, and must fit a batch.
    for (const std::int64_t budget : {8192, 4096, deployment.modalities.empty() ? 2048 : 2560}) {
        if (budget < deployment.maxNumBatchedTokens) {
            moves.push_back({"budget",
                             6 + 8192.0 / static_cast<double>(budget),
                             fmt::format("lower --max-num-batched-tokens to {}", budget),
                             "Long prompts are read in smaller steps, and so a little slower.",
                             {Change::setFlag("max-num-batched-tokens", budget)}});
        }
    }
}

void addCacheSize(std::vector<Move>& moves, const Deployment& deployment) {
    for (const char* flag : {"kv-cache-memory-bytes", "num-gpu-blocks-override"}) {
        if (deployment.args.contains(flag)) {
            moves.push_back({flag,
                             3,
                             fmt::format("let vLLM size the cache (drop --{})", flag),
                             "The cache takes all that the utilization allows.",
                             {Change::dropFlag(flag)}});
        }
    }
    if (!deployment.hybridKvCacheManager && deployment.args.contains("disable-hybrid-kv-cache-manager")) {
        moves.push_back({"hybrid",
                         3,
                         "turn the hybrid cache manager back on",
                         "",
                         {Change::dropFlag("disable-hybrid-kv-cache-manager")}});
    }
    if (deployment.dtype == "float32" && deployment.args.contains("dtype")) {
        moves.push_back(
            {"dtype", 8, "run in 16 bits (drop --dtype)", "You lose 32-bit precision.", {Change::dropFlag("dtype")}});
    }
}

}  // namespace

std::vector<Move> movesForRoom(const Trial& trial, const Finding& shortage, const Catalog& catalog) {
    const Deployment& deployment = trial.deployment;
    const MemoryPlan& plan = *trial.verdict.memory;
    std::vector<Move> moves;
    if (shortage.id == "utilization-too-high" || (shortage.id == "out-of-memory" && !plan.cacheGiven)) {
        addUtilization(moves, deployment, kSafeUtilization);
        addUtilization(moves, deployment, 0.9);
        moves.back().loss += 1;
        return moves;
    }
    addCacheSize(moves, deployment);
    for (int ranks = 2 * std::max(deployment.tensorParallel, 1); ranks <= std::max(8, deployment.gpus); ranks *= 2) {
        addTensorParallel(moves, trial, ranks);
    }
    if (!std::has_single_bit(static_cast<unsigned>(deployment.gpus)) && deployment.gpus > deployment.tensorParallel) {
        addTensorParallel(moves, trial, deployment.gpus);
    }
    addCheckpoints(moves, trial, catalog, deployment.model->spec.quantization.bits);
    if (deployment.quantization.empty() &&
        std::ranges::none_of(catalog.checkpointsLike(deployment.model->id),
                             [](const auto& other) { return other->spec.quantization.bits == 8; })) {
        moves.push_back({"checkpoint",
                         40,
                         "quantize the weights to FP8 on load",
                         "Its 8-bit weights cost some accuracy.",
                         {Change::setFlag("quantization", "fp8")}});
    }
    if (shortage.id == "weights-do-not-fit") {
        return moves;
    }
    if (shortage.id == "too-few-state-blocks") {
        const double blocks = std::clamp(plan.cacheBytes.low / static_cast<double>(plan.bytesPerBlock), 0.0, 1e9);
        addSequences(moves, trial, static_cast<int>(std::bit_floor(static_cast<unsigned>(blocks))));
        return moves;
    }
    addShorterContext(moves, plan);
    addSmallerBudgets(moves, deployment);
    addTextOnly(moves, trial);
    addSequences(moves, trial, deployment.maxNumSeqs > 64 ? 64 : 8);
    if (deployment.gpuMemoryUtilization < kSafeUtilization && !deployment.gpu.integrated) {
        addUtilization(moves, deployment, kSafeUtilization);
    }
    if (elementBytes(storageOf(deployment, deployment.kvCacheDtype)) > 1) {
        moves.push_back({"cache",
                         16,
                         "keep the KV cache in FP8",
                         "An 8-bit cache costs a little accuracy.",
                         {Change::setFlag("kv-cache-dtype", "fp8")}});
    }
    if (!deployment.enforceEager) {
        moves.push_back(
            {"graphs", 42, "run without CUDA graphs", "Decode is slower.", {Change::setFlag("enforce-eager", true)}});
    }
    return moves;
}

}  // namespace headcheck
