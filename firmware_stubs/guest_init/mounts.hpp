#pragma once

#include "firmware_stubs/guest_init/description.hpp"

namespace tracesim::guest_init {

/// Mounts /dev, /proc, /sys, /run and /tmp in the initramfs.
void mount_own_file_systems();

/// Makes the host's root the guest's, moves the above there, and enters the host's directory.
void enter_host(const Description& description);

}  // namespace tracesim::guest_init
