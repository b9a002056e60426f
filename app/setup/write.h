#pragma once

#include <array>
#include <string>
#include <string_view>

#include "app/setup/setup.h"

namespace headcheck {

struct ExportForm {
    std::string_view name;   ///< After `--as`.
    std::string_view title;  ///< For a menu.
    std::string_view fileName;
    Form form;
};

inline constexpr std::array<ExportForm, 7> kExportForms{{
    {"serve", "vllm serve command", "serve.sh", Form::Serve},
    {"docker", "docker run command", "run.sh", Form::Docker},
    {"compose", "Compose file", "compose.yaml", Form::Compose},
    {"kubernetes", "Kubernetes manifest", "vllm.yaml", Form::Kubernetes},
    {"systemd", "systemd unit", "vllm.service", Form::Systemd},
    {"python", "Python script", "run_vllm.py", Form::Python},
    {"yaml", "vLLM configuration file", "config.yaml", Form::Yaml},
}};

/// One `vllm serve` line, with NAME=value in front where needed. A secret becomes a reference to a variable.
std::string serveCommand(const Setup& setup);

/// A whole file, ready to use, in one of kExportForms. A secret becomes a reference to a variable. `release` pins the
/// image where the set-up itself names no published release: pass the one that it was judged on.
std::string writeSetup(const Setup& setup, Form form, const std::string& release);

}  // namespace headcheck
