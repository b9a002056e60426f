#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "app/setup/flags.h"
#include "app/setup/setup.h"

namespace headcheck::pasted {

/// A set-up with the choices made that every export needs. Its texts may hold placeholders.
struct ExportPlan {
    /// `inContainer`: paths are the container's, and a local model gets a mount. Otherwise they are the host's.
    ExportPlan(const Setup& setup, const std::string& release, bool inContainer);

    const FlagTable* flags = nullptr;
    std::string model;
    Json args;
    std::vector<std::string> unknownWords;
    std::map<std::string, std::string> environment;

    std::string statement;  ///< The `# headcheck:` line, with its line end; or empty.
    std::string image;
    std::vector<Mount> mounts;  ///< Besides the cache.
    std::string cacheOnHost = "~/.cache/huggingface";
    std::map<std::string, std::string> installs;  ///< Packages whose version a fix has set.
    int gpus = 1;
    int port = 8000;
    int hostPort = 8000;
    bool loopbackOnly = false;  ///< --host keeps the server from being reached through a published port.

    /// The model, then each flag with its values: what goes on one line.
    std::vector<std::vector<std::string>> wordGroups() const;
    /// The names in the placeholders of the words and the environment.
    std::set<std::string> references() const;
    /// A comment line that names them, or "".
    std::string referenceNote(std::string_view where) const;
};

inline constexpr const char* kCacheInImage = "/root/.cache/huggingface";

/// Joins the pieces of a text, each passed through `literal` or, for a placeholder's name, `reference`.
std::string spellPieces(const std::string& text, const std::function<std::string(const std::string&)>& literal,
                        const std::function<std::string(const std::string&)>& reference);

/// One word for a POSIX shell, with "$NAME" for a placeholder.
std::string shellWord(const std::string& text);
std::string shellWords(const std::vector<std::string>& words);
/// "NAME=value " for each variable.
std::string shellAssignments(const ExportPlan& plan);

/// The container's entry point where packages must be installed first; otherwise empty.
std::vector<std::string> installingEntrypoint(const ExportPlan& plan);
/// Exits with 0 once the server answers.
std::vector<std::string> healthCommand(const ExportPlan& plan);

std::string writeServeScript(const ExportPlan& plan);
std::string writeDockerRun(const ExportPlan& plan);
std::string writeSystemdUnit(const ExportPlan& plan);
std::string writeCompose(const ExportPlan& plan);
std::string writeKubernetes(const ExportPlan& plan);
std::string writePython(const ExportPlan& plan);
std::string writeConfigFile(const ExportPlan& plan);

}  // namespace headcheck::pasted
