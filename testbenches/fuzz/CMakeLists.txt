if(NOT TRACESIM_SANITIZE)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.S)
add_executable(fuzzer ${sources})
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE tracesim_tools tracesim_test_support)
target_compile_definitions(fuzzer PRIVATE SOURCE="${PROJECT_SOURCE_DIR}"
    IMAGES="${PROJECT_BINARY_DIR}/images" FREESTANDING="$<TARGET_FILE:freestanding>"
    DYNAMIC_PROGRAM="$<TARGET_FILE:chase>")
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fuzzer images system.elf freestanding chase)

# Parsers compare with numbers that chance would not find. Elsewhere, following that costs too much.
target_compile_options(tracesim_tools PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fsanitize-coverage=trace-cmp>)

# The quick pass: each target, with how many inputs it gets after its seeds.
foreach(pass scenario:300 profile:100 study:200 events:300 dump:3000 trace:100 image:100 program:100
             kernel:2000 sharing:1000 units:100 code:50)
    string(REPLACE ":" ";" pass ${pass})
    list(POP_FRONT pass target runs)
    add_test(NAME Fuzz.${target} COMMAND
        ${CMAKE_CURRENT_SOURCE_DIR}/quick-pass $<TARGET_FILE:fuzzer> ${target} ${runs})
endforeach()
