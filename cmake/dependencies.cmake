# Every dependency is a Debian 12 package; scripts/packages.sh names them.
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS program_options json iostreams)
find_package(asmjit REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(PFM_LIBRARY pfm REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_file(D3_SCRIPT d3.min.js REQUIRED PATH_SUFFIXES share/nodejs/d3/dist)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Debian builds SystemC as C++17, and its headers refuse to link with any other standard's name.
set_property(TARGET PkgConfig::systemc APPEND
             PROPERTY INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=201703L)
