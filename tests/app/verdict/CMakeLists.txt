headcheck_add_subfolders()
