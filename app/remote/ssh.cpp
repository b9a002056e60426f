#include "app/remote/ssh.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/live/child_process.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr int kSshFailed = 255;

// Single quotes mean the same to every login shell that the host may have.
std::string quotedForLogin(const std::string& word) {
    return "'" + replaceAll(word, "'", "'\\''") + "'";
}

void requireHostName(const std::string& host) {
    const auto allowed = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || containsText("@.-_:/[]%", std::string(1, static_cast<char>(letter)));
    };
    if (host.starts_with('-') || !std::ranges::all_of(host, allowed)) {
        throw InputError(fmt::format(
            "'{}' is not a host: write USER@HOST, ssh://USER@HOST:PORT or a name from ~/.ssh/config", printable(host)));
    }
}

}  // namespace

std::vector<std::string> commandOnHost(const std::string& host, const std::string& script,
                                       const std::vector<std::string>& arguments) {
    std::vector<std::string> shell{"sh", "-c", script, "headcheck"};
    shell.insert(shell.end(), arguments.begin(), arguments.end());
    if (host.empty()) {
        return shell;
    }
    requireHostName(host);
    std::ranges::transform(shell, shell.begin(), quotedForLogin);
    return {"ssh",
            "-T",
            "-oBatchMode=yes",
            "-oConnectTimeout=15",
            "-oServerAliveInterval=5",
            "-oServerAliveCountMax=3",
            "-oClearAllForwardings=yes",
            "-oRemoteCommand=none",
            "--",
            host,
            fmt::format("exec {}", fmt::join(shell, " "))};
}

std::optional<RunError> explainSshExit(const std::string& host, int status, const std::string& log) {
    if (host.empty() || status != kSshFailed) {
        return std::nullopt;
    }
    const auto error = [&](ErrorKind kind, std::string_view what, std::string_view advice) {
        const std::string said = lastLineOf(log);
        return RunError{.kind = kind,
                        .message = fmt::format("{} {}.{}{}", what, host, said.empty() ? "" : " ssh said: ", said),
                        .advice = replaceAll(advice, "HOST", host)};
    };
    if (containsText(log, "REMOTE HOST IDENTIFICATION HAS CHANGED")) {
        return error(ErrorKind::UnknownHostKey, "The host key has changed for",
                     "Find out why before you trust it; `ssh HOST` shows the old and the new key.");
    }
    if (containsText(log, "Host key verification failed")) {
        return error(ErrorKind::UnknownHostKey, "The host key is not known for",
                     "Run `ssh HOST` once in a terminal, and check the fingerprint that it shows.");
    }
    if (containsText(log, "Permission denied (") || containsText(log, "Too many authentication failures")) {
        return error(ErrorKind::LoginRefused, "The login was refused by",
                     "Headcheck asks for no password: load your key with `ssh-add`, or run `ssh-copy-id HOST`.");
    }
    if (containsText(log, "ssh: connect to host") || containsText(log, "Could not resolve hostname")) {
        return error(ErrorKind::ConnectionLost, "There is no connection to", "Check that `ssh HOST` works.");
    }
    return error(ErrorKind::ConnectionLost, "The connection was lost to",
                 "What ran there stops by itself and frees the GPU. The next run connects again.");
}

}  // namespace headcheck
