#pragma once

// The names of addresses in a running kernel and its modules. Only the kernel knows them, and its
// tables differ from version to version. So we ask it, as a debugger would: a scratch core calls
// its sprint_symbol, on copies of the pages that it touches.

#include "tools/linux/kernel_image.hpp"
#include "tools/pc/saved_machine.hpp"

namespace tracesim::tools {

/// Finds sprint_symbol among the kernel's exports. Zero if it is not there.
LinearAddress find_symbol_printer(const KernelImage& kernel);

/// "my_init+0x1a [my_module]", or empty. `memory` is that of a machine that went on from `booted`.
std::string ask_kernel_for_name(LinearAddress address, const SavedMachine& booted,
                                const model::Profile& profile, const pc::GuestMemory& memory);

}  // namespace tracesim::tools
