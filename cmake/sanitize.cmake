# TRACESIM_SANITIZE: the build that scripts/sanitize tests, scripts/fuzz fuzzes and scripts/lint reads.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "TRACESIM_SANITIZE needs Clang, for libFuzzer; scripts/sanitize sets that up.")
endif()

# Guests are written in C, or cancel these flags.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
string(APPEND CMAKE_CXX_FLAGS " -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
                              " -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth")
# Files that share a unit see each other's constants. The usual build checks for shadows.
target_compile_options(tracesim_options INTERFACE -Wno-shadow)
# As with GCC, a program that uses no module must not get libsystemc, which wants an sc_main.
add_link_options("$<$<LINK_LANGUAGE:CXX>:-fuse-ld=mold;-Wl,--as-needed>")

# Compiles the C++ of each folder as one unit. The headers are most of a file's cost, to the compiler
# and to clang-tidy, and this pays for them once.
function(tracesim_unify directory)
    get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
            UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
        get_property(sources TARGET ${target} PROPERTY SOURCES)
        list(FILTER sources INCLUDE REGEX "\\.cpp$")
        foreach(source IN LISTS sources)
            cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE)
            cmake_path(GET source PARENT_PATH folder)
            cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
            string(MAKE_C_IDENTIFIER ${folder} group)
            set_property(SOURCE ${source} DIRECTORY ${directory} PROPERTY UNITY_GROUP ${group})
        endforeach()
    endforeach()
    get_property(subdirectories DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
    foreach(subdirectory IN LISTS subdirectories)
        tracesim_unify(${subdirectory})
    endforeach()
endfunction()
cmake_language(DEFER CALL tracesim_unify ${PROJECT_SOURCE_DIR})
cmake_language(DEFER CALL target_sources tracesim PRIVATE testbenches/sanitizer_options.c)
