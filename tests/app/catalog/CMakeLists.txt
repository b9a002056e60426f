headcheck_add_subfolders()
headcheck_tests(catalog_tests catalog)
add_dependencies(catalog_tests fake_nvml)
