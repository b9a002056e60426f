headcheck_library(verdict PUBLIC catalog setup)
