#pragma once

#include "platform/core/state/cpu.hpp"

namespace tracesim::x86 {

/// RDMSR and WRMSR in ring 0. What is not the core's own goes to the board. They throw #GP.
u64 read_msr(Cpu& cpu, u32 address);
void write_msr(Cpu& cpu, u32 address, u64 value);

}  // namespace tracesim::x86
