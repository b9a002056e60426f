#include "tests/support/test.h"

#include <cstdio>
#include <cstdlib>
#include <map>

namespace headcheck::test {
namespace {

auto& registry() {
    static std::map<std::string, std::function<std::unique_ptr<QObject>()>> tests;
    return tests;
}

}  // namespace

bool registerTest(const char* file, std::function<std::unique_ptr<QObject>()> make) {
    return registry().emplace(std::filesystem::path(file).stem(), std::move(make)).second;
}

int runTests(int argc, char** argv) {
    if (argc < 2) {
        int failures = 0;
        for (const auto& [name, make] : registry()) {
            failures += QTest::qExec(make().get(), argc, argv);
        }
        return failures == 0 ? 0 : 1;
    }
    const auto found = registry().find(argv[1]);
    if (found == registry().end()) {
        std::fprintf(stderr, "no test class is registered for %s\n", argv[1]);
        return 2;
    }
    return QTest::qExec(found->second().get(), argc - 1, argv + 1) == 0 ? 0 : 1;
}

std::filesystem::path sourcePath(const std::filesystem::path& relative) {
    const char* root = std::getenv("HEADCHECK_SOURCE_DIR");
    return (root != nullptr ? std::filesystem::path(root) : std::filesystem::current_path()) / relative;
}

std::filesystem::path dataPath(const std::filesystem::path& relative) {
    return sourcePath("tests/data") / relative;
}

}  // namespace headcheck::test
