#pragma once

#include "tools/linux/kernel_files.hpp"

#include <vector>

namespace tracesim::tools {

/// An uncompressed cpio archive of the guest's init and of those virtio and 9P modules that the
/// kernel has not built in. The same files give the same bytes. Throws InputError.
std::string make_initramfs(const KernelFiles& kernel);

/// The files that `make_initramfs` starts from; it adds what they depend on.
std::vector<std::filesystem::path> boot_modules(const KernelFiles& kernel);

}  // namespace tracesim::tools
