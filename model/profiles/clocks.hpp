#pragma once

#include "model/profiles/profile.hpp"

namespace tracesim::model {

inline constexpr u64 bus_hz = 100'000'000;

/// CPUID's leaf for the TSC and the crystal (PT-06).
inline constexpr u32 crystal_leaf = 0x15;

/// The TSC runs at this rate too.
inline u64 core_hz(const Profile& profile)
{
    return profile.integer("clock.core_mhz") * 1'000'000;
}

/// Of the core clock to the bus clock, as MSR_PLATFORM_INFO and a CBR packet give it.
inline u8 nominal_bus_ratio(const Profile& profile)
{
    return static_cast<u8>(core_hz(profile) / bus_hz);
}

}  // namespace tracesim::model
