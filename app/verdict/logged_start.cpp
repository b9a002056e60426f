#include "app/verdict/logged_start.h"

#include <fmt/format.h>

#include "app/catalog/model_names.h"
#include "app/verdict/known_failures.h"
#include "app/verdict/memory/footprint.h"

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

}  // namespace

Deployment resolveWithLog(const Setup& setup, const Catalog& catalog) {
    const Logged& logged = setup.logged;
    if (setup.model.empty() && !setup.modelConfig && !logged.error.empty()) {
        const Finding* known = knownFailureIn(logged.error);
        throw InputError(fmt::format("The log names no model, so add the command that was run. It ends in: {}{}",
                                     logged.error, known != nullptr ? "\n" + known->explanation : ""));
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
