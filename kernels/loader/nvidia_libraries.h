#pragma once

#include <string>
#include <vector>

namespace headcheck::kernels {

struct NvidiaLibrary {
    std::string name;
    std::string fileName;  ///< For SharedLibrary.
    std::string neededFor;
    std::string wheel;  ///< Its package on PyPI.
};

/// Those that this build loads at run time; none in a build without CUDA.
std::vector<NvidiaLibrary> nvidiaLibraries();

}  // namespace headcheck::kernels
