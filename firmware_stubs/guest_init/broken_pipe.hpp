#pragma once

namespace tracesim::guest_init {

/// Sends SIGPIPE to every task that sleeps in a write to the file system that `session_file` is on.
/// 9P itself can only make the write fail.
void signal_waiting_writers(int session_file);

}  // namespace tracesim::guest_init
