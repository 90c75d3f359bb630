add_subdirectory(guests)

add_executable(benchmark
    benchmark.cpp boot.cpp growth.cpp library.cpp programs.cpp scenarios.cpp sizes.cpp workers.cpp)
target_link_libraries(benchmark PRIVATE
    tracesim_test_support tracesim_test_browser tracesim::tracesim tracesim_tools fmt::fmt)
target_compile_definitions(benchmark PRIVATE
    TRACESIM="$<TARGET_FILE:tracesim>" BILLION_EVENTS="${CMAKE_CURRENT_SOURCE_DIR}/billion.scenario"
    GUESTS="${CMAKE_CURRENT_BINARY_DIR}/guests")
add_dependencies(benchmark tracesim orbits pointers rewriter stencil)
