#pragma once

// The states in which a boot loader hands over the processor.

#include "platform/core/core.hpp"
#include "platform/pc/guest_memory.hpp"

namespace tracesim::pc {

/// The loader keeps its tables below this address, and these pages are for what it tells the guest.
inline constexpr PhysicalAddress end_of_loader_data{0x10000};
inline constexpr PhysicalAddress boot_information{0x8000};
inline constexpr PhysicalAddress boot_command_line{0x9000};
inline constexpr PhysicalAddress boot_extras{0xa000};

/// Ring 0 with interrupts off and flat segments: code at 10H, data at 18H. Paging is off.
x86::CoreState protected_mode_entry(GuestMemory& memory, LinearAddress entry);

/// The same in 64-bit mode, with SSE on, and the first 4 GiB mapped one to one for every ring.
x86::CoreState long_mode_entry(GuestMemory& memory, LinearAddress entry);

}  // namespace tracesim::pc
