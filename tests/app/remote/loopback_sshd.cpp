#include "tests/app/remote/loopback_sshd.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <QStandardPaths>
#include <csignal>
#include <fstream>
#include <stdexcept>

#include "engine/support/descriptor.h"
#include "engine/support/files.h"
#include "tests/support/processes.h"
#include "tests/support/test.h"

namespace headcheck::test {
namespace {

int unusedLoopbackPort() {
    const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
        throw std::runtime_error("no free port");
    }
    return ntohs(address.sin_port);
}

}  // namespace

LoopbackSshd::LoopbackSshd() {
    const std::string at = folder();
    std::filesystem::create_directory(home());
    std::filesystem::create_directory(folder() / "bin");
    std::error_code notRoot;
    std::filesystem::create_directory("/run/sshd", notRoot);  // Only a server that runs as root needs it.
    for (const char* key : {"host", "user", "other"}) {
        QProcess::execute("ssh-keygen", {"-q", "-t", "ed25519", "-N", "", "-f", folder_.filePath(key)});
    }
    const int port = unusedLoopbackPort();
    writeFileAtomically(folder() / "known",
                        "box " + readFile(at + "/host.pub") + "changed " + readFile(at + "/other.pub"));
    writeFileAtomically(folder() / "sshd_config",
                        fmt::format("ListenAddress 127.0.0.1:{1}\nHostKey {0}/host\nAuthorizedKeysFile {0}/user.pub\n"
                                    "StrictModes no\nPasswordAuthentication no\nPidFile none\n"
                                    "SetEnv HOME={0}/home PATH={0}/home/bin:/bin OMP_WAIT_POLICY=passive\n",
                                    at, port));
    writeFileAtomically(folder() / "ssh_config",
                        fmt::format("Host stranger\nIdentityFile {0}/other\nHost * !stranger\nIdentityFile {0}/user\n"
                                    "Host unknown\nHostKeyAlias unknown\nHost changed\nHostKeyAlias changed\n"
                                    "Host off\nPort {2}\n"
                                    "Host *\nHostName 127.0.0.1\nPort {1}\nHostKeyAlias box\nIdentityAgent none\n"
                                    "UserKnownHostsFile {0}/known\n",
                                    at, port, unusedLoopbackPort()));
    writeFileAtomically(folder() / "bin/ssh", fmt::format("#!/bin/sh\nexec {} -F {}/ssh_config \"$@\"\n",
                                                          QStandardPaths::findExecutable("ssh").toStdString(), at));
    std::filesystem::permissions(folder() / "bin/ssh", std::filesystem::perms::owner_all);
    qputenv("PATH", folder_.filePath("bin").toUtf8() + ':' + pathBefore_);

    server_.setProcessChannelMode(QProcess::MergedChannels);
    if (geteuid() == 0 && getpwnam("sshd") == nullptr) {
        // As root it needs an account that only installing the package makes.
        writeFileAtomically(folder() / "passwd",
                            readFile("/etc/passwd") + "sshd:x:65533:65534::/run/sshd:/usr/sbin/nologin\n");
        QProcessEnvironment variables = QProcessEnvironment::systemEnvironment();
        variables.insert("LD_PRELOAD", "libnss_wrapper.so");
        variables.insert("NSS_WRAPPER_PASSWD", folder_.filePath("passwd"));
        variables.insert("NSS_WRAPPER_GROUP", "/etc/group");
        server_.setProcessEnvironment(variables);
    }
    const std::filesystem::path unpacked = std::filesystem::absolute(sourcePath("build/sshd/usr/sbin/sshd"));
    server_.start(std::filesystem::exists(unpacked) ? unpacked.c_str() : "/usr/sbin/sshd",
                  {"-D", "-e", "-f", folder_.filePath("sshd_config")});
    for (QByteArray log; !log.contains("Server listening"); log += server_.readAll()) {
        if (!server_.waitForReadyRead()) {
            throw std::runtime_error("sshd did not start: " + log.toStdString());
        }
    }
}

LoopbackSshd::~LoopbackSshd() {
    dropConnections();
    server_.kill();
    server_.waitForFinished();
    qputenv("PATH", pathBefore_);
}

std::vector<int> LoopbackSshd::processes(const std::string& name) const {
    return processesBelow(static_cast<int>(server_.processId()), name);
}

void LoopbackSshd::dropConnections() const {
    for (const int id : processes("sshd")) {
        kill(id, SIGKILL);
    }
}

}  // namespace headcheck::test
