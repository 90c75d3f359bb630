#pragma once

#include "platform/core/state/flags.hpp"

namespace tracesim::x86 {

/// The operations whose flags translated code leaves pending.
enum class FlagSource : u8 {
    sum,
    difference,
    logic,      ///< `left` is the result.
    from_host,  ///< `left` has SF, ZF, AF, PF and CF as LAHF gives them, and OF in its low byte.
    product,
    unsigned_product,
    shift_left,
    shift_right,
    shift_right_signed,
    // These preserve some flags, so the earlier flags must be materialised first.
    rotate_left,
    rotate_right,
    bit_test,  ///< `left` is the bit.
};

/// The last operation that changed the flags, until they are materialised in StatusFlags. Recording
/// it is cheaper than updating StatusFlags, and the flags, including the undefined ones, then come
/// from the interpreter's own code.
struct PendingFlags {
    u64 left = 0;
    u64 right = 0;
    u8 operation = 0;  ///< From `operation_of`, or zero.

    static constexpr unsigned sizes = 4;

    static constexpr u8 operation_of(FlagSource source, unsigned bytes)
    {
        return static_cast<u8>(1 + static_cast<u8>(source) * sizes + std::countr_zero(bytes));
    }

    static constexpr unsigned operations = 1 + (static_cast<u8>(FlagSource::bit_test) + 1) * sizes;

    /// Returns the `left` of FlagSource::from_host.
    static u64 as_from_host(const StatusFlags& flags)
    {
        return (flags.bits() & ~rflags::overflow) << 8 | u64{flags.overflow()};
    }

    void materialise(StatusFlags& flags);
};

}  // namespace tracesim::x86
