#pragma once

#include "platform/sharing/session.hpp"
#include "tools/linux/kernel_files.hpp"

namespace tracesim::tools {

/// The session that runs `command`, or a shell, with this process's directory, environment and
/// streams, and with the kernel's modules at /lib/modules. The caller adds the clock. Throws
/// InputError.
sharing::Session host_session(std::vector<std::string> command, const KernelFiles& kernel);

}  // namespace tracesim::tools
