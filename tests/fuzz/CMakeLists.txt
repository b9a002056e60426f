headcheck_library(fuzz_targets PUBLIC verdict protocol text weights)
headcheck_add_subfolders()

if(HEADCHECK_FUZZ)
    add_executable(fuzzer main.cpp)
    target_link_libraries(fuzzer PRIVATE fuzz_targets)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
    foreach(target setup verdict fuzz_targets) # With the sanitizers, optimizing these takes ten minutes.
        target_compile_options(${target} PRIVATE -O0)
    endforeach()
else()
    add_library(fuzzer OBJECT main.cpp) # Only to be compiled and linted: libFuzzer needs clang.
    target_link_libraries(fuzzer PRIVATE fuzz_targets)
endif()
