#include "kernels/loader/shared_library.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <cstdlib>
#include <sstream>
#include <vector>

namespace headcheck::kernels {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> foldersIn(const char* variable) {
    const char* value = std::getenv(variable);
    std::istringstream list(value != nullptr ? value : "");
    std::vector<fs::path> folders;
    for (std::string folder; std::getline(list, folder, ':');) {
        if (!folder.empty()) {
            folders.emplace_back(folder);
        }
    }
    return folders;
}

void appendMatches(std::vector<fs::path>& paths, const fs::path& pattern) {
    glob_t found{};
    if (glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0) {
        paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
}

// Patterns, most deliberate first. An ssh command has no active environment, hence the usual places in the home folder.
std::vector<fs::path> pythonEnvironments() {
    std::error_code unreadable;
    std::vector<fs::path> roots{fs::read_symlink("/proc/self/exe", unreadable).parent_path().parent_path() / "cuda"};
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        const std::vector<fs::path> active = foldersIn(variable);
        roots.insert(roots.end(), active.begin(), active.end());
    }
    for (const fs::path& programs : foldersIn("PATH")) {
        if (programs.is_absolute()) {
            roots.push_back(programs / "..");
        }
    }
    for (const fs::path& home : foldersIn("HOME")) {
        roots.push_back(home / "{.local,.venv,venv,vllm,vllm/.venv,.virtualenvs/*,mini*3/envs/*,.conda/envs/*}");
    }
    return roots;
}

std::vector<fs::path> installedCopies(const std::string& fileName) {
    std::vector<fs::path> toolkits = foldersIn("CUDA_HOME");
    toolkits.emplace_back("/usr/local/cuda*");
    std::vector<fs::path> copies;
    for (const fs::path& toolkit : toolkits) {
        appendMatches(copies, toolkit / "{lib64,lib}" / fileName);
    }
    for (const fs::path& root : pythonEnvironments()) {
        appendMatches(copies, root / "lib/python3*/{site,dist}-packages/nvidia/*/lib" / fileName);
    }
    return copies;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& fileName) {
    for (const fs::path& folder : foldersIn("HEADCHECK_LIBRARY_PATH")) {
        if (open(folder / fileName)) {
            return;
        }
    }
    if (open(fileName)) {
        return;
    }
    for (const fs::path& copy : installedCopies(fileName)) {
        if (open(copy)) {
            return;
        }
    }
    if (error_.empty()) {
        error_ = fileName + " is not on the library path, in a CUDA toolkit or in a Python environment";
    }
    error_ += "; name its folder in HEADCHECK_LIBRARY_PATH, or see `headcheck doctor`";
}

bool SharedLibrary::open(const fs::path& file) {
    // NVIDIA's libraries register exit handlers, so their code has to stay mapped.
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
        handle_.reset(handle, dlclose);
        error_.clear();
        return true;
    }
    const std::string cause = dlerror();
    std::error_code unreadable;
    if (error_.empty() && file.has_parent_path() && fs::exists(file, unreadable)) {
        error_ = cause;
    }
    return false;
}

fs::path SharedLibrary::path() const {
    const link_map* map = nullptr;
    if (!handle_ || dlinfo(handle_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
        return {};
    }
    return fs::path(map->l_name).lexically_normal();
}

void* SharedLibrary::address(const char* name) const {
    return handle_ ? dlsym(handle_.get(), name) : nullptr;
}

}  // namespace headcheck::kernels
