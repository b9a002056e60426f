#pragma once

#include <dlfcn.h>

namespace headcheck {

/// A library on the system's path, loaded on first use. It stays loaded, since it may have started threads.
/// The kernels have a loader of their own, which also searches toolkits and wheels: the app must not link them.
class SystemLibrary {
public:
    explicit SystemLibrary(const char* fileName) : handle_(dlopen(fileName, RTLD_LAZY | RTLD_LOCAL)) {}

    /// Null if the library or the function is missing.
    template <typename Function>
    Function* function(const char* name) const {
        return handle_ != nullptr ? reinterpret_cast<Function*>(dlsym(handle_, name)) : nullptr;
    }

private:
    void* handle_;
};

}  // namespace headcheck
