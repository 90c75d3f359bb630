#pragma once

#include "platform/process/kernel.hpp"
#include "platform/process/memory/pointer.hpp"

#include <fcntl.h>

namespace tracesim::process {

/// The commands of fcntl that test and set record locks.
i64 control_lock(Task& task, const std::shared_ptr<File>& file, int command,
                 Pointer<struct flock> request);

}  // namespace tracesim::process
