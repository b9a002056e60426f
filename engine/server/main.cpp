#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "engine/server/server.h"
#include "engine/support/installation.h"
#include "engine/support/json.h"
#include "kernels/loader/nvidia_libraries.h"
#include "kernels/loader/shared_library.h"

namespace {

// Apart from the handshake, since loading them takes a while.
void printLibraries() {
    using namespace headcheck;
    for (const kernels::NvidiaLibrary& wanted : kernels::nvidiaLibraries()) {
        Json line{{"name", wanted.name}};
        if (const kernels::SharedLibrary library(wanted.fileName); library) {
            line["path"] = library.path();
        } else {
            line["advice"] = fmt::format(
                "Needed for {}. Activate vLLM's Python environment, or `pip install {}` into one, or name the folder "
                "of {} in HEADCHECK_LIBRARY_PATH.",
                wanted.neededFor, wanted.wheel, wanted.fileName);
        }
        fmt::print("{}\n", dumpJson(line));
    }
}

}  // namespace

int main(int argc, char** argv) {
    if (argc == 2 && std::string_view(argv[1]) == "--libraries") {
        printLibraries();
        return 0;
    }
    if (argc == 2 && std::string_view(argv[1]) == "--version") {
        fmt::print("headcheck-engine {}\n", headcheck::headcheckVersion());
        return 0;
    }
    if (argc > 1) {
        const bool help = std::string_view(argv[1]) == "--help";
        fmt::print(help ? stdout : stderr,
                   "Usage: headcheck-engine [--version | --libraries]\n"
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
