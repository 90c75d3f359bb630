# It runs in the guest, on any of the simulated CPUs, so the builder's own flags do not apply.
set(CMAKE_CXX_FLAGS "")
set(CMAKE_EXE_LINKER_FLAGS "")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(guest_init ${sources})
target_link_libraries(guest_init PRIVATE tracesim_options)
target_compile_options(guest_init PRIVATE -O2 -march=x86-64 -fno-exceptions -fno-rtti)
target_link_options(guest_init PRIVATE -static -s -fuse-ld=bfd LINKER:--gc-sections)
