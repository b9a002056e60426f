#include "tests/support/processes.h"

#include <filesystem>
#include <fstream>

namespace headcheck::test {

std::vector<int> processesBelow(int ancestor, const std::string& name) {
    std::vector<int> found;
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", gone)) {
        std::ifstream status(entry.path() / "stat");
        int id = 0;
        int parent = 0;
        std::string command;
        std::string state;
        if (status >> id >> command >> state >> parent && parent == ancestor) {
            if (command.starts_with("(" + name.substr(0, 15))) {  // The kernel keeps 15 characters.
                found.push_back(id);
            }
            const std::vector<int> deeper = processesBelow(id, name);
            found.insert(found.end(), deeper.begin(), deeper.end());
        }
    }
    return found;
}

}  // namespace headcheck::test
