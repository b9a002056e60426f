# libcurl is loaded on first use, so only its headers are needed: linking it costs every start several milliseconds.
find_package(CURL REQUIRED)
headcheck_library(catalog PUBLIC setup model support PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(catalog SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
