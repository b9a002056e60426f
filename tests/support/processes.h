#pragma once

#include <string>
#include <vector>

namespace headcheck::test {

/// The ids of the processes below `ancestor` whose names start with `name`.
std::vector<int> processesBelow(int ancestor, const std::string& name);

}  // namespace headcheck::test
