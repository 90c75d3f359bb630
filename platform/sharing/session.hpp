#pragma once

#include "model/types.hpp"

#include <functional>
#include <string>
#include <vector>

namespace tracesim::sharing {

/// A host folder that the guest sees, read-only, in a place where it otherwise would not.
struct Bind {
    std::string source;
    std::string target;
};

/// What the guest is to run, and what it may see of the host. Paths are absolute and lead through
/// no symbolic link.
struct Session {
    std::vector<std::string> command;  ///< Empty for a shell.
    std::vector<std::string> environment;
    std::string root = "/";              ///< Is shared read-only. The other paths lie within it.
    std::string directory;               ///< Is shared writable, and the command starts there.
    std::vector<std::string> temporary;  ///< Folders that get a tmpfs, besides /tmp and /run.
    std::vector<Bind> binds;

    int input = 0;
    int output = 1;
    int error = 2;

    /// What the guest's clock is set to, in seconds since 1970. `make` needs it to be later than
    /// the time of every host file.
    i64 start_time = 0;
    /// The simulated time in nanoseconds, from any origin. It dates the files that the guest
    /// writes; without it they are only put in order.
    std::function<u64()> nanoseconds;
};

}  // namespace tracesim::sharing
