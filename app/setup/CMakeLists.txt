find_package(yaml-cpp REQUIRED)
headcheck_library(setup PUBLIC support PRIVATE yaml-cpp)
