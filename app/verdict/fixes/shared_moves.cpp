#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/verdict/fixes/move.h"
#include "app/verdict/memory/flags.h"
#include "app/verdict/stages/refusal.h"
#include "engine/support/text.h"

namespace headcheck {

namespace {

/// For automatic tool calls without a parser. `drop` turns them off.
Move toolCallMove(const Deployment& deployment, const Change& drop) {
    if (deployment.model->spec.family == Family::Gemma4 && deployment.release->lists("tool-call-parser", "gemma4")) {
        return {"text", 0, "add --tool-call-parser gemma4", "", {Change::setFlag("tool-call-parser", "gemma4")}};
    }
    return {"text",
            0,
            drop.describe(),
            "You lose automatic tool calls, unless you name the model's --tool-call-parser instead.",
            {drop}};
}

}  // namespace

std::vector<Move> mendingMoves(const Trial& trial) {
    for (const Problem& problem : trial.setup.problems) {
        if (problem.mend) {
            const Change& mend = *problem.mend;
            if (mend.name == "enable-auto-tool-choice") {
                return {toolCallMove(trial.deployment, mend)};
            }
            const bool wholeJson = mend.kind == Change::Kind::Flag && mend.path.empty() && mend.value.is_object();
            return {{"text",
                     0,
                     wholeJson ? "mend the JSON of --" + mend.name : mend.describe(),
                     "",
                     {mend}}};  // The next may move with this one.
        }
    }
    constexpr const char* kIgnored = "VLLM_ATTENTION_BACKEND";
    const auto variable = trial.setup.environment.find(kIgnored);
    if (variable == trial.setup.environment.end()) {
        return {};
    }
    const std::string backend = upperCase(variable->second);
    const bool serves = trial.deployment.backend.empty() && !trial.verdict.layers.empty() &&
                        std::ranges::all_of(trial.verdict.layers, [&](const LayerVerdict& row) {
                            return row.cell(backend) != nullptr && row.cell(backend)->state == CellState::Accepts;
                        });
    if (!serves) {
        return {
            {"text", 0, fmt::format("drop {}, which does nothing", kIgnored), "", {Change::dropVariable(kIgnored)}}};
    }
    return {{"text",
             0,
             fmt::format("ask for {} with --attention-backend", backend),
             "",
             {Change::dropVariable(kIgnored), Change::setFlag("attention-backend", backend)}}};
}

std::vector<Move> releaseMoves(const Trial& trial, const Catalog& catalog) {
    const std::vector<std::string>& versions = catalog.releaseVersions();
    const std::ptrdiff_t here = std::ranges::find(versions, trial.deployment.release->version) - versions.begin();
    std::vector<Move> moves;
    for (std::ptrdiff_t index = 0; index < std::ssize(versions); ++index) {
        const auto steps = static_cast<double>(std::abs(index - here));
        std::vector<Change> changes = {Change::setRelease(versions[index])};
        if (trial.setup.packages.contains("transformers")) {  // A release brings its own.
            changes.push_back(Change::dropPackage("transformers"));
        }
        if (index > here) {
            moves.push_back({"upgrade", 22 + steps / 4, "upgrade to vLLM " + versions[index],
                             "You have a new release to test.", changes});
        } else if (index < here) {
            moves.push_back({"downgrade", 30 + steps, "go back to vLLM " + versions[index],
                             "You lose what vLLM has gained since.", changes});
        }
    }
    std::ranges::sort(moves, {}, &Move::loss);
    return moves;
}

std::vector<Move> movesWithoutDrafter(const Trial& trial) {
    std::vector<Change> changes;
    for (const char* flag : {"speculative-config", "spec-model", "spec-method", "spec-tokens"}) {
        if (trial.setup.args.contains(flag)) {
            changes.push_back(Change::dropFlag(flag));
        }
    }
    const auto& speculation = trial.deployment.speculation;
    if (speculation && speculation->drafter && speculation->drafter->spec.drafter && trial.setup.drafter().empty() &&
        !speculation->drafter->spec.drafter->verifier.empty()) {
        changes.push_back(Change::setModel(speculation->drafter->spec.drafter->verifier));
    }
    if (changes.empty()) {
        return {};
    }
    return {{"drafter", 1000, "serve without the drafter", "You lose the speed-up.", changes}};
}

void addTextOnly(std::vector<Move>& moves, const Trial& trial) {
    const std::vector<std::string>& inputs = trial.deployment.modalities;
    if (!inputs.empty()) {
        moves.push_back({"inputs",
                         18,
                         "serve text only",
                         fmt::format("You lose {} input.", inProse(inputs)),
                         {Change::setFlag("language-model-only", true)}});
    }
}

void addSequences(std::vector<Move>& moves, const Trial& trial, int sequences) {
    if (sequences >= 1 && sequences < trial.deployment.maxNumSeqs) {
        const double loss =
            6 + std::log2(static_cast<double>(trial.deployment.maxNumSeqs) / sequences) + 32.0 / sequences;
        moves.push_back({"sequences",
                         loss,
                         fmt::format("lower --max-num-seqs to {}", sequences),
                         fmt::format("At most {} requests run at once, not {}.", sequences,
                                     withThousands(trial.deployment.maxNumSeqs)),
                         {Change::setFlag("max-num-seqs", sequences)}});
    }
}

void addTensorParallel(std::vector<Move>& moves, const Trial& trial, int ranks) {
    const Deployment& deployment = trial.deployment;
    const double copies = std::max(numberOr(deployment, "pipeline-parallel-size", 1), 1.0) *
                          std::max(numberOr(deployment, "data-parallel-size", 1), 1.0);
    const auto used = static_cast<int>(std::min(ranks * copies, 1e6));
    const bool moreGpus = used > deployment.gpus;
    if (ranks < 1 || (ranks == deployment.tensorParallel && !moreGpus)) {
        return;
    }
    Move move{"parallelism",
              5,
              fmt::format("split the model over {} GPUs", ranks),
              "",
              {Change::setFlag("tensor-parallel-size", ranks)}};
    if (moreGpus) {
        move.loss = 60 + 10.0 * used / std::max(deployment.gpus, 1);
        move.cost = fmt::format("It takes {} GPUs, not {}.", used, deployment.gpus);
        move.changes.push_back(Change::setGpuCount(used));
    } else if (ranks < std::min(deployment.tensorParallel, deployment.gpus)) {
        move.loss = 14 + 4.0 * deployment.tensorParallel / ranks;
        move.cost = fmt::format("Only {} of the {} GPUs {} used.", used, deployment.gpus, used == 1 ? "is" : "are");
    } else if (ranks > deployment.tensorParallel) {
        move.cost = fmt::format("It uses {} of your {} GPUs.", used, deployment.gpus);
    }
    move.phrase = ranks == 1 ? "run on one GPU" : move.phrase;
    moves.push_back(std::move(move));
}

void addCheckpoints(std::vector<Move>& moves, const Trial& trial, const Catalog& catalog, int mostBits) {
    const auto& model = trial.deployment.model;
    if (trial.setup.modelConfig || trial.deployment.drafterName == trial.setup.model) {
        return;
    }
    for (const std::shared_ptr<const Model>& other : catalog.checkpointsLike(model->id)) {
        const int bits = other->spec.quantization.bits;
        if (other->id == model->id || bits > mostBits) {
            continue;
        }
        const bool coarser = bits < model->spec.quantization.bits;
        const bool activationsToo = other->spec.quantization.activationBits < 8;
        const double loss = !coarser ? (bits == model->spec.quantization.bits ? 34 : 36) : bits > 4 ? 38 : 46;
        moves.push_back({"checkpoint",
                         loss + (activationsToo ? 1 : 0),
                         "use " + other->id,
                         coarser ? fmt::format("Its {}-bit weights cost some accuracy.", bits)
                                 : "You have another checkpoint to download.",
                         {Change::setModel(other->id)}});
        for (const char* flag : {"quantization", "revision"}) {
            if (trial.setup.args.contains(flag)) {
                moves.back().changes.push_back(Change::dropFlag(flag));
            }
        }
    }
}

}  // namespace headcheck
