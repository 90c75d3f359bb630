#pragma once

#include "tools/gdb/connection.hpp"
#include "tools/pc/guest_run.hpp"

namespace tracesim::tools::gdb {

/// Runs the guest for at most that many steps, as GuestRun::advance does.
using Advance = std::function<std::optional<GuestRun::Ending>(u64)>;

/// Lets gdb run the guest, from a stop where it is now. Returns how it ended, or nothing if gdb has
/// left it to go on. Being debugged does not change what the guest or the units do.
std::optional<GuestRun::Ending> serve(Connection& connection, GuestRun& run,
                                      const Advance& advance);

}  // namespace tracesim::tools::gdb
