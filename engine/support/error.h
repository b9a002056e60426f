#pragma once

#include <stdexcept>

namespace headcheck {

/// Something that the user gave cannot be used. The message names the file, the place and the cause; exit status 2.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace headcheck
