cmake_minimum_required(VERSION 3.25)
project(tracesim VERSION 0.1.0 LANGUAGES CXX ASM C)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "tracesim needs an x86-64 Linux host: it runs guest floating point on the "
                        "host's own instructions and guest system calls on the host's kernel.")
endif()

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(TRACESIM_TESTS "Build the tests and the benchmark" OFF)
option(TRACESIM_SANITIZE "Build with sanitizers, and the fuzzers among the tests" OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
if(TRACESIM_SANITIZE)
    include(cmake/sanitize.cmake)
endif()

add_subdirectory(model)
add_subdirectory(firmware_stubs)
add_subdirectory(platform)
add_subdirectory(analysis)
add_subdirectory(library)
add_subdirectory(tools)

include(cmake/install.cmake)
include(cmake/package.cmake)

if(TRACESIM_TESTS)
    enable_testing()
    add_subdirectory(testbenches)
endif()
