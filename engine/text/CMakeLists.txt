find_package(PkgConfig REQUIRED)
pkg_check_modules(TEXT_LIBRARIES REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)
headcheck_library(text OPTIMIZED PUBLIC support PRIVATE PkgConfig::TEXT_LIBRARIES)
