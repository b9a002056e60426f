headcheck_library(test_support PUBLIC support Qt6::Test)
target_sources(test_support PRIVATE main.cpp)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
headcheck_add_subfolders()
