headcheck_library(measure PUBLIC runtime)
