#pragma once

#include "platform/core/state/flags.hpp"

namespace tracesim::x86 {

/// The operations whose flags translated code leaves pending.
enum class FlagSource : u8 {
    sum,
    difference,
    logic,  ///< `left` is the result.
    product,
    shift_left,
    shift_right,
    shift_right_signed,
    // These keep some flags, so those must be settled first.
    rotate_left,
    rotate_right,
    increment,
    decrement,
    bit_test,  ///< `left` is the bit.
};

/// The last operation that changed the flags, unless they are settled. Noting it is cheaper still
/// than StatusFlags, and the flags then come from the interpreter's code, undefined ones included.
struct PendingFlags {
    u64 left = 0;
    u64 right = 0;
    u8 operation = 0;  ///< From `operation_of`, or zero.

    static constexpr unsigned sizes = 4;

    static constexpr u8 operation_of(FlagSource source, unsigned bytes)
    {
        return static_cast<u8>(1 + static_cast<u8>(source) * sizes + std::countr_zero(bytes));
    }

    void settle(StatusFlags& flags);
};

}  // namespace tracesim::x86
