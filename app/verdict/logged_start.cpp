#include "app/verdict/logged_start.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "app/catalog/model_names.h"
#include "app/verdict/known_failures.h"
#include "app/verdict/memory/footprint.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// A bare mount such as /model tells nothing, but the name under which it is served often does.
Deployment resolveByAnyName(const Setup& setup, const Catalog& catalog) {
    try {
        return resolve(setup, catalog);
    } catch (const ModelNotFound&) {
        const Json& names = setup.arg("served-model-name");
        const Json& first = names.is_array() && !names.empty() ? names.front() : names;
        const std::string served = first.is_string() ? first.get<std::string>() : "";
        if (isRepositoryId(setup.model) || matchModelName(setup.model, catalog.modelIds()) ||
            !matchModelName(served, catalog.modelIds())) {
            throw;
        }
        Setup guess = setup;
        guess.modelOnHost = setup.model + "/" + served;
        return resolve(guess, catalog);
    }
}

/// What can be said of an error without knowing the model, on a line of its own; or "".
std::string causeWithoutModel(std::string_view error) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kCauses{{
        {"is not valid for this configuration",
         "The backend that was set refuses a layer of the model or of its drafter, for the reasons in brackets. "
         "Remove --attention-backend, or set another."},
        {"No valid attention backend",
         "Every backend refuses one kind of layer of the model or of its drafter, each for the reasons given."},
        {"To serve at least one request",
         "The KV cache cannot hold one request of the full context. Lower --max-model-len, or raise "
         "--gpu-memory-utilization."},
        {"No available memory for the cache blocks",
         "The weights and activations leave nothing for the KV cache. Raise --gpu-memory-utilization, split the model "
         "over more GPUs, or take smaller weights."},
        {"Free memory on device",
         "Less of the GPU is free than --gpu-memory-utilization asks for. Lower it, or end what else uses the GPU."},
        {"CUDA out of memory",
         "The GPU is full. While the weights load, that calls for more GPUs or smaller weights; later, for a lower "
         "--gpu-memory-utilization or --max-num-seqs."},
        {"is greater than the derived max_model_len",
         "--max-model-len is longer than the context that the model's config allows. Lower it."},
    }};
    if (const Finding* known = knownFailureIn(error)) {
        return "\n" + known->explanation;
    }
    for (const auto& [signature, cause] : kCauses) {
        if (containsText(error, signature)) {
            return "\n" + std::string(cause);
        }
    }
    return "";
}

}  // namespace

Deployment resolveWithLog(const Setup& setup, const Catalog& catalog) {
    const Logged& logged = setup.logged;
    if (setup.model.empty() && !setup.modelConfig && !logged.error.empty()) {
        throw InputError(fmt::format("The log names no model, so add the command that was run. It ends in: {}{}",
                                     logged.error, causeWithoutModel(logged.error)));
    }
    Deployment deployment = resolveByAnyName(setup, catalog);
    if (logged.error.empty() && !logged.weightsGib && !logged.kvGib) {
        return deployment;
    }
    const Setup then = setup.asLogged();
    const bool unchanged = then.model == setup.model && then.args == setup.args && then.vllm == setup.vllm &&
                           then.gpu == setup.gpu && then.gpus == setup.gpus && then.packages == setup.packages &&
                           then.environment == setup.environment;
    if (unchanged) {
        deployment.log = std::make_shared<const PastedLog>(readPastedLog(deployment, logged));
    } else if (then.model == setup.model && then.gpu == setup.gpu) {
        PastedLog log = readPastedLog(resolveByAnyName(then, catalog), logged);
        log.error.clear();
        log.cacheBytes.reset();
        deployment.log = std::make_shared<const PastedLog>(std::move(log));
    }
    return deployment;
}

}  // namespace headcheck
