#include "engine/server/server.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/measure/statistics.h"
#include "engine/protocol/line_buffer.h"
#include "engine/protocol/wire.h"
#include "engine/server/engine.h"
#include "engine/support/descriptor.h"
#include "engine/support/error.h"

namespace headcheck {
namespace {

constexpr int kBusyHeartbeatMs = 1000;
// Even an idle engine writes now and then, so that sshd finds out about a dead connection and the GPU is freed.
constexpr int kIdleHeartbeatMs = 15000;

/// One thread listens, so that a cancellation is heard during a run, and another works.
class Server {
public:
    Server(int input, int output) : input_(input), output_(output) {}

    [[noreturn]] void listen() {
        write(toJson(describeMachine()));
        std::thread([this] { work(); }).detach();
        WallClock sinceHeartbeat;
        while (true) {
            pollfd watched[] = {{input_, POLLIN, 0}, {output_, 0, 0}};
            poll(watched, 2, kBusyHeartbeatMs);
            if (watched[1].revents != 0) {
                std::_Exit(EXIT_SUCCESS);
            }
            if (watched[0].revents != 0) {
                readInput();
            }
            if (sinceHeartbeat.ms() >= (running_ ? kBusyHeartbeatMs : kIdleHeartbeatMs)) {
                write({{"type", "alive"}});
                sinceHeartbeat = {};
            }
        }
    }

private:
    struct Waiting {
        RequestId id = 0;
        RunRequest request;
    };

    void write(const Json& message) {
        const std::string line = dumpJson(message) + '\n';
        const std::scoped_lock lock(outputMutex_);
        if (!writeAll(output_, line)) {
            std::_Exit(EXIT_SUCCESS);
        }
    }

    void send(RequestId id, const RunEvent& event) {
        Json message = toJson(event);
        message["id"] = id;
        write(message);
    }

    void readInput() {
        std::string bytes(std::size_t{1} << 16, '\0');
        const ssize_t count = read(input_, bytes.data(), bytes.size());
        const bool ended = count == 0 || (count < 0 && errno != EINTR);
        bytes.resize(count > 0 ? count : 0);
        lines_.append(ended ? "\n" : bytes);
        while (receiveLine()) {
        }
        if (ended) {
            const std::scoped_lock lock(mutex_);
            input_ = -1;
            changed_.notify_one();
        }
    }

    /// False if no whole line is there.
    bool receiveLine() {
        RequestId id = 0;
        try {
            const std::optional<std::string> line = lines_.takeLine();
            if (!line || line->empty()) {
                return line.has_value();
            }
            const Json message = parseJson(*line, "the request");
            if (const auto given = message.find("id"); given != message.end() && given->is_number_integer()) {
                id = given->get<RequestId>();
            }
            if (message.is_object() && message.value("type", Json()) == "cancel") {
                cancel(id);
            } else if (message.is_object() && message.value("type", Json()) == "request") {
                enqueue({id, requestFromJson(message)});
            } else {
                throw InputError(R"(a message must be an object whose "type" is "request" or "cancel")");
            }
        } catch (const InputError& error) {
            send(id, RunError{ErrorKind::BadRequest, error.what()});
        }
        return true;
    }

    /// The caller holds the mutex.
    void dropWaiting(const std::function<bool(const Waiting&)>& matches, const char* why) {
        for (const Waiting& waiting : waiting_) {
            if (matches(waiting)) {
                send(waiting.id, RunError{ErrorKind::Cancelled, why});
            }
        }
        std::erase_if(waiting_, matches);
    }

    void enqueue(Waiting next) {
        const std::scoped_lock lock(mutex_);
        const std::string& tag = next.request.tag;
        dropWaiting([&](const Waiting& old) { return !tag.empty() && old.request.tag == tag; },
                    "A newer request took its place.");
        waiting_.push_back(std::move(next));
        changed_.notify_one();
    }

    void cancel(RequestId id) {
        const std::scoped_lock lock(mutex_);
        dropWaiting([&](const Waiting& waiting) { return waiting.id == id; }, "The run was stopped.");
        cancelled_ = cancelled_ || (running_ && runningId_ == id);
    }

    Waiting takeNext() {
        std::unique_lock lock(mutex_);
        running_ = false;
        changed_.wait(lock, [this] { return !waiting_.empty() || input_ < 0; });
        if (waiting_.empty()) {
            std::_Exit(EXIT_SUCCESS);
        }
        Waiting next = std::move(waiting_.front());
        waiting_.pop_front();
        running_ = true;
        runningId_ = next.id;
        cancelled_ = false;
        return next;
    }

    [[noreturn]] void work() {
        Engine engine;
        while (true) {
            const Waiting next = takeNext();
            const RunChannel channel{.send = [&](const RunEvent& event) { send(next.id, event); },
                                     .cancelled = [this] { return cancelled_.load(); }};
            try {
                send(next.id, engine.run(next.request, channel));
            } catch (const RunFailure& failure) {
                send(next.id, failure.error());
                if (endsEngine(failure.error().kind)) {
                    spdlog::error("{}", failure.what());
                    std::_Exit(EXIT_FAILURE);
                }
            }
        }
    }

    int input_;
    int output_;
    LineBuffer lines_;
    std::mutex outputMutex_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Waiting> waiting_;
    std::atomic<bool> running_ = false;
    RequestId runningId_ = 0;
    std::atomic<bool> cancelled_ = false;
};

}  // namespace

void serveRequests(int input, int output) {
    Server(input, output).listen();
}

}  // namespace headcheck
