find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
headcheck_library(setup PUBLIC support PRIVATE yaml-cpp PkgConfig::PCRE2)
