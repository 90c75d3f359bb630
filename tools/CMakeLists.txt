tracesim_library(tracesim_tools tracesim_platform tracesim_race Boost::program_options Boost::json
    Boost::iostreams ${PFM_LIBRARY} PkgConfig::xxhash)
target_compile_definitions(tracesim_tools PRIVATE TRACESIM_VERSION="${PROJECT_VERSION}")

# embed(FOLDER PATTERN...): has embedded_files() list those files under that folder's name.
function(embed folder)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
    foreach(file IN LISTS files)
        cmake_path(GET file FILENAME name)
        file(READ ${file} text)
        string(APPEND embedded_files "{\"${folder}\", \"${name}\", R\"embedded(${text})embedded\"sv},\n")
    endforeach()
    set(embedded_files "${embedded_files}" PARENT_SCOPE)
endfunction()

embed(rules ${PROJECT_SOURCE_DIR}/docs/rules/*.md)
embed(lessons ${PROJECT_SOURCE_DIR}/traces/lessons/*.scenario)
embed(exercises ${PROJECT_SOURCE_DIR}/traces/exercises/*.scenario)
embed(page page/source/*.html page/source/*.css page/source/*.js)
embed(report page/report/*.html page/report/*.css page/report/*.js)
embed(d3 ${D3_SCRIPT})
embed(scripts ${PROJECT_SOURCE_DIR}/scripts/get-kernel)
configure_file(embedded_files.cpp.in embedded_file_table.cpp @ONLY)
target_sources(tracesim_tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_file_table.cpp)

set(guest_init ${PROJECT_BINARY_DIR}/firmware_stubs/guest_init/guest_init)
target_sources(tracesim_tools PRIVATE linux/guest_init_image.S)
set_source_files_properties(linux/guest_init_image.S PROPERTIES
    COMPILE_DEFINITIONS GUEST_INIT="${guest_init}" OBJECT_DEPENDS ${guest_init})
add_dependencies(tracesim_tools guest_init)

add_executable(tracesim main.cpp)
target_link_libraries(tracesim PRIVATE tracesim_tools)
set_target_properties(tracesim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
