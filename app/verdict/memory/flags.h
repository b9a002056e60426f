#pragma once

#include <string>
#include <string_view>

#include "app/verdict/deployment.h"

namespace headcheck {

inline double numberOr(const Deployment& deployment, std::string_view flag, double fallback) {
    const Json& value = deployment.arg(flag);
    return value.is_number() ? value.get<double>() : fallback;
}

/// "auto" counts as not given.
inline std::string choiceOr(const Deployment& deployment, std::string_view flag, const std::string& fallback) {
    const Json& value = deployment.arg(flag);
    return value.is_string() && value != "auto" ? value.get<std::string>() : fallback;
}

}  // namespace headcheck
