#include "app/live/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr std::size_t kKeptLogBytes = 8192;

struct Pipe {
    Descriptor readEnd;
    Descriptor writeEnd;
};

Pipe openPipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    }
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// Closes the stream at its end.
std::string readAvailable(Descriptor& stream) {
    std::string bytes(std::size_t{1} << 16, '\0');
    const ssize_t count = read(stream.get(), bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EINTR)) {
        stream = Descriptor();
    }
    bytes.resize(count > 0 ? count : 0);
    return bytes;
}

/// A write that fails with EPIPE, and does not end this program, when the reader is gone.
ssize_t writeWithoutSignal(int descriptor, std::string_view bytes) {
    sigset_t brokenPipe;
    sigset_t before;
    sigemptyset(&brokenPipe);
    sigaddset(&brokenPipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &brokenPipe, &before);
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    const int cause = errno;
    const timespec noWait{};
    sigtimedwait(&brokenPipe, nullptr, &noWait);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = cause;
    return count;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, bool ownGroup) : ownGroup_(ownGroup) {
    Pipe input = openPipe();
    Pipe output = openPipe();
    Pipe errors = openPipe();
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.readEnd.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.writeEnd.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors.writeEnd.get(), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (ownGroup ? POSIX_SPAWN_SETPGROUP : 0));
    const int failure = posix_spawnp(&id_, command.at(0).c_str(), &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw std::system_error(failure, std::generic_category(), "cannot start " + command.front());
    }
    input_ = std::move(input.writeEnd);
    output_ = std::move(output.readEnd);
    errors_ = std::move(errors.readEnd);
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
}

ChildProcess::~ChildProcess() {
    finish({});
}

void ChildProcess::writeInput() {
    const ssize_t count = writeWithoutSignal(input_.get(), std::string_view(unsent_).substr(sentBytes_));
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        input_ = Descriptor();
    }
    sentBytes_ += count > 0 ? count : 0;
    if (!input_ || sentBytes_ == unsent_.size()) {
        unsent_.clear();
        sentBytes_ = 0;
    }
}

void ChildProcess::exchange(std::chrono::milliseconds limit, int wake) {
    if (closeWhenSent_ && unsent_.empty()) {
        input_ = Descriptor();
    }
    std::array<pollfd, 4> watched = {{{unsent_.empty() ? -1 : input_.get(), POLLOUT, 0},
                                      {output_.get(), POLLIN, 0},
                                      {errors_.get(), POLLIN, 0},
                                      {wake, POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), static_cast<int>(limit.count())) <= 0) {
        return;
    }
    if (watched[0].revents != 0) {
        writeInput();
    }
    if (watched[1].revents != 0) {
        lines_.append(readAvailable(output_));
    }
    if (watched[2].revents != 0) {
        log_ += readAvailable(errors_);
        log_.erase(0, log_.size() > kKeptLogBytes ? log_.size() - kKeptLogBytes : 0);
    }
}

std::optional<std::string> ChildProcess::readLine(std::chrono::milliseconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (true) {
        if (std::optional<std::string> line = takeLine()) {
            return line;
        }
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
        if (outputEnded() || left.count() <= 0) {
            return std::nullopt;
        }
        exchange(left);
    }
}

ProcessExit ChildProcess::finish(std::chrono::milliseconds grace) {
    if (exit_) {
        return *exit_;
    }
    closeInput();
    const auto deadline = std::chrono::steady_clock::now() + grace;
    // The process is reaped only after the kill, so that its number cannot have passed to another.
    siginfo_t ended{};
    while (waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0 &&
           std::chrono::steady_clock::now() < deadline) {
        exchange(std::chrono::milliseconds(5));
    }
    kill(ownGroup_ ? -id_ : id_, SIGKILL);
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    exchange({});
    exit_ = WIFSIGNALED(status) ? ProcessExit{.signal = WTERMSIG(status)} : ProcessExit{.status = WEXITSTATUS(status)};
    return *exit_;
}

std::string lastLineOf(const std::string& log) {
    const std::string_view text = trimmed(log);
    return printable(text.substr(text.rfind('\n') + 1));
}

}  // namespace headcheck
