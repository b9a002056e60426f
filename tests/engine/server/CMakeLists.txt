headcheck_tests(server_tests server test_fixtures)
# It reads, and takes, all of the GPU's free memory.
set_tests_properties(engine/server/gpu_run_test PROPERTIES RUN_SERIAL ON)
