#pragma once

#include <stdexcept>

namespace headcheck::kernels {

/// The device refused or failed; unless it is a `DeviceLost`, it can still be used.
class DeviceError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// There is no such GPU, or its driver or a library is missing. The message says what to install.
class DeviceUnavailable : public DeviceError {
public:
    using DeviceError::DeviceError;
};

class OutOfMemory : public DeviceError {
public:
    using DeviceError::DeviceError;
};

/// A kernel faulted or the GPU went away. Only a new process can use it again.
class DeviceLost : public DeviceError {
public:
    using DeviceError::DeviceError;
};

/// Guards what a caller must ensure, such as shapes that agree.
inline void require(bool holds, const char* expectation) {
    if (!holds) {
        throw std::invalid_argument(expectation);
    }
}

}  // namespace headcheck::kernels
