#include "app/setup/write.h"

#include <stdexcept>

#include "app/setup/writers/plan.h"

namespace headcheck {

using namespace pasted;

std::string serveCommand(const Setup& setup) {
    const ExportPlan plan(setup, "", false);
    std::string line = shellAssignments(plan) + "vllm serve";
    for (const auto& group : plan.wordGroups()) {
        line += " " + shellWords(group);
    }
    return line;
}

std::string writeSetup(const Setup& setup, Form form, const std::string& release) {
    const ExportPlan plan(setup, release, form == Form::Docker || form == Form::Compose || form == Form::Kubernetes);
    switch (form) {
    case Form::Serve:
        return writeServeScript(plan);
    case Form::Docker:
        return writeDockerRun(plan);
    case Form::Compose:
        return writeCompose(plan);
    case Form::Kubernetes:
        return writeKubernetes(plan);
    case Form::Systemd:
        return writeSystemdUnit(plan);
    case Form::Python:
        return writePython(plan);
    case Form::Yaml:
        return writeConfigFile(plan);
    default:
        throw std::logic_error("there is no writer for this form");
    }
}

}  // namespace headcheck
