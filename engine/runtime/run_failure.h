#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "engine/protocol/events.h"

namespace headcheck {

/// Ends a request with a typed error.
class RunFailure : public std::runtime_error {
public:
    explicit RunFailure(RunError error) : std::runtime_error(error.message), error_(std::move(error)) {}
    RunFailure(ErrorKind kind, std::string message, std::string advice = {})
        : RunFailure(RunError{kind, std::move(message), std::move(advice)}) {}

    const RunError& error() const { return error_; }

private:
    RunError error_;
};

}  // namespace headcheck
