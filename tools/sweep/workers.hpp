#pragma once

#include "tools/sweep/store.hpp"

#include <span>

namespace tracesim::tools::sweep {

/// Runs each job as a child, so many at a time, and keeps each result as it comes. Throws
/// Interrupted, having ended the children.
void run_here(std::span<const Job> jobs, std::size_t workers, Store& store);

}  // namespace tracesim::tools::sweep
