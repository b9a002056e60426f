// Times the reading of long logs, a change, and the refusal of texts past the limits.

#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>
#include <functional>

#include "app/catalog/catalog.h"
#include "app/setup/read.h"
#include "engine/support/error.h"

namespace {

double processorSeconds(const std::function<void()>& action) {
    const std::clock_t start = std::clock();
    action();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

std::string filledTo(std::string text, std::string_view line, std::size_t bytes) {
    text.reserve(bytes + line.size());
    while (text.size() + line.size() <= bytes) {
        text += line;
    }
    return text;
}

}  // namespace

int main() {
    using namespace headcheck;
    constexpr std::size_t kMegabyte = std::size_t{1} << 20;
    const Catalog catalog({.offline = true, .askLocalGpus = false});
    const Setup setup =
        readSetup("vllm serve a/b -tp 2 --max-model-len 32K -sc '{\"method\":\"dflash\"}'", catalog.flagSource());
    const double changes = processorSeconds([&] {
        for (int count = 0; count < 1000; ++count) {
            applyChange(setup, Change::setFlag("max-num-seqs", count));
        }
    });
    fmt::print("one change: {:.0f} us\n", 1000 * changes);

    const auto time = [&](std::string_view title, std::string text) {
        std::string outcome = "read";
        const double seconds = processorSeconds([&] {
            try {
                readSetup(std::move(text), catalog.flagSource());
            } catch (const InputError& error) {
                outcome = error.what();
            }
        });
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        fmt::print("{}: {:.3f} s, peak so far {} MB: {:.90}\n", title, seconds, usage.ru_maxrss >> 10, outcome);
    };
    std::string aliases = "image: vllm\na0: &a0 x\n";
    for (int level = 1; level < 40; ++level) {
        aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", level, level - 1);
    }
    time("aliases", aliases);
    time("variables", filledTo("A=x\n", "A=$A$A\n", 1000));
    time("nesting", filledTo("image: vllm\ncommand: ", "[", kMegabyte / 4));
    time("wide YAML", filledTo("image: vllm\ncommand: [", "a,", kMegabyte / 2 - 8) + "a]");
    const std::string start = "INFO non-default args: {'model': 'a/b'}\n";
    const std::string line =
        "llm-1  | 2026-08-09T07:32:10.611Z \x1b[1;36m(APIServer pid=1)\x1b[0;0m INFO 08-09 07:32:10 [loggers.py:271] "
        "Engine 000: Avg generation throughput: 41.3 tokens/s, GPU KV cache usage: 1.2%\n";
    for (const std::size_t megabytes : {5, 10, 20, 40}) {
        time(fmt::format("log of {} MB", megabytes), filledTo(start, line, megabytes * kMegabyte));
    }
    time("65 MB", filledTo(start, line, 65 * kMegabyte));
}
