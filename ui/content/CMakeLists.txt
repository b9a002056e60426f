headcheck_library(ui_content PUBLIC ui_kit verdict confirm live)
