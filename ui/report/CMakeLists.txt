headcheck_library(ui_report PUBLIC ui_content PRIVATE Qt6::Svg)
