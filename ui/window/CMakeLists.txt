find_package(Qt6 6.4 REQUIRED COMPONENTS DBus)
headcheck_library(ui_window PUBLIC ui_report remote confirm Qt6::DBus)
set_target_properties(ui_window PROPERTIES AUTOMOC ON)

add_executable(headcheck-gui main.cpp)
target_link_libraries(headcheck-gui PRIVATE ui_window)
