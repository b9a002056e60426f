find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
headcheck_library(text OPTIMIZED PUBLIC support PRIVATE PkgConfig::UTF8PROC)
