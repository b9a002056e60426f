#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/protocol/line_buffer.h"
#include "engine/support/descriptor.h"

namespace headcheck {

struct ProcessExit {
    int status = 0;  ///< The exit status, if `signal` is 0.
    int signal = 0;
};

/// A program with pipes on its three streams. Only exchange(), readLine() and finish() wait. For one thread.
class ChildProcess {
public:
    /// Looks for the program on PATH; throws std::system_error if it cannot be started. With `ownGroup`, its own
    /// children are killed along with it, but it cannot ask anything on the terminal.
    explicit ChildProcess(const std::vector<std::string>& command, bool ownGroup = false);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    /// Kills it if it still runs.
    ~ChildProcess();

    int id() const { return id_; }

    /// Queues bytes for its standard input; they are written while this object waits.
    void send(std::string_view bytes) { unsent_.append(bytes); }

    /// Closes its standard input once all that is queued has been written.
    void closeInput() { closeWhenSent_ = true; }

    /// Moves bytes both ways. Returns once some have moved, `wake` is readable, or the time has passed.
    void exchange(std::chrono::milliseconds limit, int wake = -1);

    /// A line that has already come. Throws InputError for one longer than kMaxLineBytes.
    std::optional<std::string> takeLine() { return lines_.takeLine(); }

    /// Nothing if the time passes or the output ends first.
    std::optional<std::string> readLine(std::chrono::milliseconds limit);

    bool outputEnded() const { return !output_; }

    /// The end of its standard error.
    const std::string& log() const { return log_; }

    /// Closes its input, gives it `grace` to end, and then kills it.
    ProcessExit finish(std::chrono::milliseconds grace);

private:
    void writeInput();

    int id_ = 0;
    bool ownGroup_;
    std::optional<ProcessExit> exit_;
    Descriptor input_;
    Descriptor output_;
    Descriptor errors_;
    std::string unsent_;
    std::size_t sentBytes_ = 0;
    bool closeWhenSent_ = false;
    LineBuffer lines_;
    std::string log_;
};

/// The last line of a log that is not blank, fit for a terminal.
std::string lastLineOf(const std::string& log);

}  // namespace headcheck
