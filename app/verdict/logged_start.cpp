#include "app/verdict/logged_start.h"

#include "app/verdict/memory/footprint.h"

namespace headcheck {

Deployment resolveWithLog(const Setup& setup, const Catalog& catalog) {
    Deployment deployment = resolve(setup, catalog);
    const Logged& logged = setup.logged;
    if (logged.error.empty() && !logged.weightsGib && !logged.kvGib) {
        return deployment;
    }
    if (setup.changes.empty()) {
        deployment.log = std::make_shared<const PastedLog>(readPastedLog(deployment, logged));
        return deployment;
    }
    const Deployment started = resolve(setup.asRead(), catalog);
    if (started.modelName == deployment.modelName && started.gpu.name == deployment.gpu.name) {
        PastedLog log = readPastedLog(started, logged);
        log.error.clear();
        log.cacheBytes.reset();
        deployment.log = std::make_shared<const PastedLog>(std::move(log));
    }
    return deployment;
}

}  // namespace headcheck
