#pragma once

#include <optional>
#include <string>
#include <vector>

namespace headcheck {

struct Mount {
    std::string host;
    std::string target;
    bool readOnly = false;

    bool operator==(const Mount&) const = default;
};

/// Empty unless the launch is a container's.
struct Container {
    std::string image;
    std::optional<int> hostPort;
    std::vector<Mount> mounts;
};

}  // namespace headcheck
