#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "engine/server/server.h"
#include "engine/support/installation.h"

int main(int argc, char** argv) {
    if (argc == 2 && std::string_view(argv[1]) == "--version") {
        fmt::print("headcheck-engine {}\n", headcheck::headcheckVersion());
        return 0;
    }
    if (argc > 1) {
        const bool help = std::string_view(argv[1]) == "--help";
        fmt::print(help ? stdout : stderr,
                   "Usage: headcheck-engine [--version]\n"
                   "Reads requests from standard input and writes events to standard output, one JSON object a line.\n"
                   "`headcheck run` and the window start it for you.\n");
        return help ? 0 : 2;
    }
    spdlog::set_default_logger(spdlog::stderr_logger_mt("engine"));
    std::signal(SIGPIPE, SIG_IGN);
    // Whatever a library prints must not get among the messages.
    const int output = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    headcheck::serveRequests(STDIN_FILENO, output);
}
