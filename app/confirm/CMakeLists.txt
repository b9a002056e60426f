headcheck_library(confirm PUBLIC verdict PRIVATE remote)
