#pragma once

#include <QProcess>
#include <QTemporaryDir>
#include <filesystem>
#include <string>
#include <vector>

namespace headcheck::test {

/// A real sshd on 127.0.0.1 with keys and a home folder of its own. While it lives, `ssh` on PATH knows these hosts:
/// box (works), stranger (the user's key is not authorized), unknown and changed (its host key), and off (no server).
class LoopbackSshd {
public:
    LoopbackSshd();
    ~LoopbackSshd();

    /// What a login there has as $HOME.
    std::filesystem::path home() const { return folder() / "home"; }

    /// The ids of the processes of that name below the server.
    std::vector<int> processes(const std::string& name) const;

    /// Kills the server's side of every open connection, and nothing that it started.
    void dropConnections() const;

private:
    std::filesystem::path folder() const { return folder_.path().toStdString(); }

    QTemporaryDir folder_;
    QProcess server_;
    QByteArray pathBefore_ = qgetenv("PATH");
};

}  // namespace headcheck::test
