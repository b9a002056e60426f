#include "app/cli/engine_run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <utility>

#include "app/cli/terminal.h"
#include "app/live/engine_client.h"
#include "app/remote/remote_engine.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

volatile std::sig_atomic_t runInterrupted = 0;

/// Turns Ctrl-C into a flag while it lives.
class InterruptGuard {
public:
    InterruptGuard() : before_(std::signal(SIGINT, [](int) { runInterrupted = 1; })) { runInterrupted = 0; }
    InterruptGuard(const InterruptGuard&) = delete;
    InterruptGuard& operator=(const InterruptGuard&) = delete;
    ~InterruptGuard() { std::signal(SIGINT, before_); }

private:
    void (*before_)(int);
};

/// One line on a terminal that is written over, and wiped before anything else is printed.
class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { wipe(); }

    void show(const Progress& progress) {
        if (isatty(STDERR_FILENO) != 0) {
            fmt::print(stderr, "\r\033[K{}: {:.0f}%", printable(progress.activity), 100 * progress.fraction);
            shown_ = true;
        }
    }

    void wipe() {
        if (std::exchange(shown_, false)) {
            fmt::print(stderr, "\r\033[K");
        }
    }

private:
    bool shown_ = false;
};

[[noreturn]] void throwRunError(const RunError& error) {
    std::string message = error.message;
    if (!error.advice.empty() && !endsEngine(error.kind)) {
        message += (message.ends_with('.') ? " " : ". ") + error.advice;
    }
    if (error.canSlice) {
        message += " (--slice)";
    }
    if (error.kind == ErrorKind::BadRequest || error.kind == ErrorKind::BadCheckpoint) {
        throw InputError(message);
    }
    throw std::runtime_error(message);
}

}  // namespace

RunResult runToEnd(const RunRequest& request, const std::string& host,
                   const std::function<void(const RunEvent&)>& onEvent) {
    const InterruptGuard guard;
    std::mutex mutex;
    std::condition_variable arrived;
    std::deque<RunEvent> events;
    const auto keep = [&](RequestId, const RunEvent& event) {
        const std::scoped_lock lock(mutex);
        events.push_back(event);
        arrived.notify_one();
    };
    EngineClient client({.onEvent = keep}, engineOn(host));
    client.submit(request);
    ProgressLine progress;
    bool writing = false;
    while (true) {
        std::unique_lock lock(mutex);
        arrived.wait_for(lock, std::chrono::milliseconds(50), [&] { return !events.empty(); });
        const std::deque<RunEvent> taken = std::exchange(events, {});
        lock.unlock();
        if (runInterrupted != 0) {
            throw std::runtime_error("The run was stopped.");
        }
        for (const RunEvent& event : taken) {
            if (const auto* update = std::get_if<Progress>(&event)) {
                if (!writing) {
                    progress.show(*update);
                }
                continue;
            }
            progress.wipe();
            // Once text is streaming, a progress line would wipe it.
            const auto* added = std::get_if<NewTokens>(&event);
            writing = writing || (added && !added->tokens.empty() && !added->tokens.front().text.empty());
            if (const auto* error = std::get_if<RunError>(&event)) {
                throwRunError(*error);
            }
            if (const auto* result = std::get_if<RunResult>(&event)) {
                return *result;
            }
            onEvent(event);
        }
    }
}

}  // namespace headcheck
