#pragma once

// The layout of the DS management area (DS-01 to DS-05).

#include "model/profiles/profile.hpp"

namespace tracesim::model::management_area {

/// The base, the index, the absolute maximum and the threshold: of BTS, and then of PEBS.
inline constexpr u64 fields_per_buffer = 4;
inline constexpr u64 reset_value_size = 8;

/// Where a counter's reset value lies. `field_size` is that of the buffers' fields.
inline u64 reset_offset(const Profile& profile, u64 field_size, CounterId counter)
{
    const u64 general_resets = profile.pebs_format() >= 5 ? 32 : 8;
    const u64 slot = (counter.is_fixed() ? general_resets : 0) + counter.index();
    return 2 * fields_per_buffer * field_size + slot * reset_value_size;
}

}  // namespace tracesim::model::management_area
