#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace headcheck::kernels {

/// One of NVIDIA's libraries, loaded at run time so that everything else works without it.
///
/// It is looked for in HEADCHECK_LIBRARY_PATH, on the system's library path, in the CUDA toolkit, and among NVIDIA's
/// wheels in Python environments: operators who run vLLM have them there, and often have no toolkit.
class SharedLibrary {
public:
    /// `fileName` has the major version, as in "libcublasLt.so.13".
    explicit SharedLibrary(const std::string& fileName);

    explicit operator bool() const { return handle_ != nullptr; }

    /// Why it is not loaded.
    const std::string& error() const { return error_; }

    /// Where it was found.
    std::filesystem::path path() const;

    /// Null if the library or the function is missing: `library.function<decltype(cudnnCreate)>("cudnnCreate")`.
    template <typename Function>
    Function* function(const char* name) const {
        return reinterpret_cast<Function*>(address(name));
    }

private:
    bool open(const std::filesystem::path& file);
    void* address(const char* name) const;

    std::shared_ptr<void> handle_;
    std::string error_;
};

}  // namespace headcheck::kernels
