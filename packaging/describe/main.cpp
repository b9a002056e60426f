// headcheck-describe MAN_FRAME FOLDER: writes the man page and the completions into FOLDER.

#include <cstdio>

#include "engine/support/files.h"
#include "packaging/describe/describe.h"

int main(int argc, char** argv) try {
    using namespace headcheck;
    if (argc != 3) {
        std::fputs("usage: headcheck-describe MAN_FRAME FOLDER\n", stderr);
        return 2;
    }
    const std::filesystem::path folder = argv[2];
    const std::vector<CommandSummary> commands = summarizeCommands();
    writeFileAtomically(folder / "headcheck.1", manPage(readFile(argv[1]), commands));
    writeFileAtomically(folder / "headcheck.bash", bashCompletion(commands));
    writeFileAtomically(folder / "_headcheck", zshCompletion(commands));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
