#pragma once

#include "platform/core/state/cpu.hpp"
#include "platform/core/timing/timing_config.hpp"

namespace tracesim::x86 {

/// The profile's answer, with the core's instruction set and caches added.
model::CpuidResult cpuid(const Cpu& cpu, const TimingConfig& timing, u32 leaf, u32 subleaf);

}  // namespace tracesim::x86
