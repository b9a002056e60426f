find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)
if(CMAKE_BUILD_TYPE STREQUAL "Release")
    add_compile_options(-O0) # Tests take longer to optimize than to run.
endif()
headcheck_add_subfolders()
