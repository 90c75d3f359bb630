tracesim_suite(linux_files_tests tracesim_tools tracesim_test_support)
target_compile_definitions(linux_files_tests PRIVATE
    GET_KERNEL="${PROJECT_SOURCE_DIR}/scripts/get-kernel"
    GUEST_INIT="$<TARGET_FILE:guest_init>")
