find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)
headcheck_add_subfolders()
