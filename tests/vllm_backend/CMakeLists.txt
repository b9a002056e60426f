# gpu_test.py needs vLLM, the wheel and a GPU; docs/vllm-backend.md says how to run it.
add_test(NAME vllm_backend/settings_test COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/settings_test.py")
