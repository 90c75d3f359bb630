# Three components: `command`, `library` (libtracesim.so, its headers and the package files) and
# `systemc` (the modules themselves, which promise no ABI).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tracesim)
set(systemc_headers ${CMAKE_INSTALL_INCLUDEDIR}/tracesim/systemc)

set(data_folder ${CMAKE_INSTALL_DATADIR}/tracesim)
set(manual_page ${PROJECT_BINARY_DIR}/package/tracesim.1)

add_custom_command(OUTPUT ${manual_page} DEPENDS tracesim packaging/make-manual
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-manual $<TARGET_FILE:tracesim> ${manual_page})
add_custom_target(manual ALL DEPENDS ${manual_page})

block()
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
    install(TARGETS tracesim)
    install(FILES ${manual_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES packaging/tracesim.bash RENAME tracesim
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES README.md LICENSE TYPE DOC)
    install(FILES LICENSE RENAME copyright TYPE DOC)
    install(DIRECTORY docs TYPE DOC)
    install(DIRECTORY examples studies traces DESTINATION ${data_folder})
    install(DIRECTORY model/profiles DESTINATION ${data_folder} FILES_MATCHING PATTERN *.toml)
    get_target_property(images images MANUALLY_ADDED_DEPENDENCIES)
    list(TRANSFORM images PREPEND ${PROJECT_BINARY_DIR}/images/)
    install(FILES ${images} DESTINATION ${data_folder}/images)
endblock()

install(TARGETS tracesim_shared EXPORT tracesim COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY library/include/ TYPE INCLUDE COMPONENT library)
install(EXPORT tracesim NAMESPACE tracesim:: FILE tracesim-targets.cmake
        DESTINATION ${package_folder} COMPONENT library)

configure_package_config_file(cmake/tracesim-config.cmake.in package/tracesim-config.cmake
    INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR systemc_headers)
write_basic_package_version_file(package/tracesim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/tracesim-config.cmake
              ${PROJECT_BINARY_DIR}/package/tracesim-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

# Relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH headers_from_libraries
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tracesim.pc.in package/tracesim.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/tracesim.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)

install(TARGETS tracesim_model COMPONENT systemc)
install(DIRECTORY model DESTINATION ${systemc_headers} COMPONENT systemc
        FILES_MATCHING PATTERN *.hpp
        REGEX "/(built_in_profiles|profile_files|profile_sections|rule_rows|toml_values)\\.hpp$" EXCLUDE
        PATTERN text EXCLUDE)
