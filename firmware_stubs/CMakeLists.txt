# The reference drivers, for the host. They throw nothing, but what they call there may: a full disk
# ends a recording from inside the PMI handler.
file(GLOB driver_sources CONFIGURE_DEPENDS *.cpp)
add_library(tracesim_firmware STATIC ${driver_sources})
target_link_libraries(tracesim_firmware PUBLIC tracesim_options)
target_compile_options(tracesim_firmware PRIVATE -ffreestanding -fno-rtti -fno-stack-protector)

add_subdirectory(guest_init)

include(${PROJECT_SOURCE_DIR}/cmake/image.cmake)
target_link_libraries(tracesim_image_startup PRIVATE tracesim_options)
add_subdirectory(examples)
