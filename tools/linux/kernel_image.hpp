#pragma once

#include "tools/pc/boot_elf.hpp"

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tracesim::tools {

/// Where the setup header lies, in a bzImage and in boot_params alike.
inline constexpr u64 setup_header_offset = 0x1F1;

/// An unpacked x86-64 Linux kernel. It is large: drop it once it is in the guest's memory.
struct KernelImage {
    std::string release;  ///< As `uname -r` prints it.
    PhysicalAddress entry;
    std::vector<BootSegment> segments;    ///< At least one. All end below 4 GiB.
    std::string setup_header;             ///< Empty for a vmlinux.
    std::shared_ptr<const void> storage;  ///< Of the segments' bytes.
};

/// Reads a vmlinux, or a bzImage packed with xz, gzip, zstd or bzip2. Throws InputError.
KernelImage load_kernel(const std::filesystem::path& file);

/// The same kernel's release, without unpacking it. Throws InputError.
std::string kernel_release(const std::filesystem::path& file);

}  // namespace tracesim::tools
