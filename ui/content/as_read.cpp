#include "ui/content/as_read.h"

#include <algorithm>

#include "app/catalog/release.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"

namespace headcheck::ui {
namespace {

QString originOfConfig(const Model& model) {
    if (model.likeness == Likeness::Missing) {
        return "its config is not known";
    }
    if (model.likeness != Likeness::Itself) {
        return "judged as " + qtText(model.id);
    }
    constexpr const char* kSources[] = {"config from its folder", "config from Headcheck's catalog",
                                        "config from the Hugging Face cache", "config from the hub",
                                        "config from the text"};
    return kSources[static_cast<int>(model.source)];
}

}  // namespace

std::vector<Provenance> provenancesOf(const Check& check) {
    const Setup& setup = check.setup;
    const Deployment& deployment = check.deployment;
    const auto origin = [](const std::string& written, Place place) {
        return written.empty() ? "assumed, since the text names none" : place ? "from the text" : "as you chose";
    };
    const auto& speculation = deployment.speculation;
    const Place drafter =
        setup.placeOfFlag(setup.arg("spec-model").is_null() ? "speculative-config.model" : "spec-model");
    const Facts facts = mainFacts(deployment);
    const QString judgedOn = deployment.version == deployment.release->version
                                 ? QString()
                                 : "; judged as " + qtText(deployment.release->version);
    return {{facts[0].first, facts[0].second, originOfConfig(*deployment.model), setup.placeOfFlag("model")},
            {facts[1].first, facts[1].second,
             speculation && speculation->drafter ? originOfConfig(*speculation->drafter) : QString(), drafter},
            {facts[2].first, facts[2].second, origin(setup.gpu, setup.placeOfGpu()), setup.placeOfGpu()},
            {facts[3].first, facts[3].second, origin(setup.vllm, setup.placeOfRelease()) + judgedOn,
             setup.placeOfRelease()}};
}

std::vector<Finding> guessesOf(const Check& check) {
    std::vector<Finding> guesses;
    for (const Finding& finding : check.verdict.findings) {
        if (finding.guess && std::ranges::count(guesses, finding.guess, &Finding::guess) == 0) {
            guesses.push_back(finding);
        }
    }
    for (const auto& [name, value] : check.setup.input().overrides.variables) {
        guesses.push_back({.severity = Severity::Note,
                           .title = name + " has the value that you gave it",
                           .guess = Guess{Guess::Kind::Variable, name, {}, value, true}});
    }
    return guesses;
}

}  // namespace headcheck::ui
