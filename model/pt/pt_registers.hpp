#pragma once

#include "model/msr.hpp"
#include "model/profiles/pt_capabilities.hpp"

#include <array>
#include <optional>

namespace tracesim::model {

/// What the RTIT MSRs hold, as after a cold reset (PT-07).
struct PtRegisters {
    u64 control = 0;
    u64 status = 0;  ///< Without TriggerEn and PacketByteCnt.
    u64 byte_count = 0;
    u64 cr3_match = 0;
    std::array<u64, std::size_t{2} * PtCapabilities::most_ranges> range_ends{};  ///< A, B, A...
    PhysicalAddress output_base;
    u64 mask_or_index = 0;  ///< OUTPUT_MASK_PTRS[31:7]
    u64 output_offset = 0;

    bool is_set(u64 control_bit) const { return (control & control_bit) != 0; }
    /// PT-21
    bool trigger_enable() const
    {
        return is_set(rtit_control::trace_enable) &&
               (status & (rtit_status::error | rtit_status::stopped)) == 0;
    }
    /// Of single-range output (PT-130).
    u64 output_mask() const;

    /// Nothing, or false, stands for #GP.
    std::optional<u64> read(const PtCapabilities& part, u32 address) const;
    /// For every MSR but CTL, which is the generator's to change.
    bool write(const PtCapabilities& part, u32 address, u64 value);
    bool accepts_control(const PtCapabilities& part, u64 value) const;
};

// IA32_RTIT_OUTPUT_MASK_PTRS
inline constexpr Field output_mask_or_index{31, 7};
inline constexpr Field output_offset_field{63, 32};

}  // namespace tracesim::model
