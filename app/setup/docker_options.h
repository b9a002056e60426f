#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace headcheck::pasted {

/// An option of `docker run` that a compose file has too, under another name.
struct SharedOption {
    enum class Values : std::uint8_t { None, One, Several };

    std::string_view docker;
    std::string_view compose;
    Values values = Values::One;
};

inline constexpr std::array<SharedOption, 25> kSharedOptions{{
    {"name", "container_name"},
    {"hostname", "hostname"},
    {"platform", "platform"},
    {"runtime", "runtime"},
    {"restart", "restart"},
    {"network", "network_mode"},
    {"ipc", "ipc"},
    {"pid", "pid"},
    {"userns", "userns_mode"},
    {"shm-size", "shm_size"},
    {"memory", "mem_limit"},
    {"cpus", "cpus"},
    {"cpuset-cpus", "cpuset"},
    {"pids-limit", "pids_limit"},
    {"read-only", "read_only", SharedOption::Values::None},
    {"privileged", "privileged", SharedOption::Values::None},
    {"init", "init", SharedOption::Values::None},
    {"cap-add", "cap_add", SharedOption::Values::Several},
    {"cap-drop", "cap_drop", SharedOption::Values::Several},
    {"security-opt", "security_opt", SharedOption::Values::Several},
    {"device", "devices", SharedOption::Values::Several},
    {"group-add", "group_add", SharedOption::Values::Several},
    {"tmpfs", "tmpfs", SharedOption::Values::Several},
    {"add-host", "extra_hosts", SharedOption::Values::Several},
    {"dns", "dns", SharedOption::Values::Several},
}};

}  // namespace headcheck::pasted
