#pragma once

// Runs one of the host's SSE instructions as if under the guest's MXCSR. The simulator's own
// MXCSR keeps its initial controls, so the host never traps; only its sticky flags move.
// The host must have the instruction: SSE4.1 always, and the rest as `check_host` demands.

#include "platform/core/semantics/vector/packed.hpp"
#include "platform/core/state/float_state.hpp"

#include <limits>

// The operation of `mnemonic xmm, xmm`. It is a macro because asm takes only a literal, and
// volatile so that it stays between the accesses to MXCSR.
#define HOST(mnemonic)                                                                             \
    [](Packed target, Packed source) {                                                             \
        asm volatile(mnemonic " %1, %0" : "+x"(target) : "x"(source));                             \
        return target;                                                                             \
    }

namespace tracesim::x86 {

template <class Float>
constexpr bool is_single = std::is_same_v<Float, float>;

template <class Float>
using BitsOf = std::conditional_t<is_single<Float>, u32, u64>;

/// Tells from the values alone that an operation raised no exception, except perhaps precision,
/// and met no denormal. It may always answer no.
using Screen = bool (*)(Packed target, Packed source, Packed result);

inline bool unscreened(Packed /*target*/, Packed /*source*/, Packed /*result*/)
{
    return false;
}

/// The bits of the lowest element, shifted left over its sign.
template <class Float>
auto magnitude_bits(Packed value)
{
    return static_cast<BitsOf<Float>>(low<BitsOf<Float>>(value) << 1);
}

/// Whether the lowest element cannot have come from an invalid operation, a division by zero, an
/// overflow or an underflow, when rounding to nearest.
template <class T>
bool is_plain_result(Packed value)
{
    if constexpr (std::is_integral_v<T>) {
        return low<T>(value) != std::numeric_limits<T>::min();
    } else {
        const auto bits = magnitude_bits<T>(value);
        using Bits = decltype(bits);
        constexpr Bits smallest = std::bit_cast<Bits>(std::numeric_limits<T>::min()) << 1;
        constexpr Bits infinite = std::bit_cast<Bits>(std::numeric_limits<T>::infinity()) << 1;
        return bits > smallest && bits < infinite;
    }
}

template <class T>
bool is_plain_operand(Packed value)
{
    if constexpr (std::is_integral_v<T>) {
        return true;
    } else {
        return is_plain_result<T>(value) || magnitude_bits<T>(value) == 0;
    }
}

template <class T>
bool plain_comparison(Packed target, Packed source, Packed /*result*/)
{
    return is_plain_operand<T>(target) && is_plain_operand<T>(source);
}

template <class T>
bool plain_arithmetic(Packed target, Packed source, Packed result)
{
    return plain_comparison<T>(target, source, result) && is_plain_result<T>(result);
}

template <class From, class To = From>
bool plain_conversion(Packed /*target*/, Packed source, Packed result)
{
    return is_plain_operand<From>(source) && is_plain_result<To>(result);
}

inline u32 unmasked_exceptions(u32 mxcsr)
{
    return ~mxcsr >> mxcsr_bits::mask_shift & float_exception::all;
}

inline u32 host_mxcsr()
{
    u32 value = 0;
    asm volatile("stmxcsr %0" : "=m"(value));
    return value;
}

/// As if an operation had raised them.
void raise_on_host(u32 exceptions);

/// The slow way loads the guest's controls into the host, computes, and collects the exceptions.
/// Beside an unmasked overflow or underflow, it sets the precision flag even if a processor would
/// find the result exact.
void load_guest_controls(u32 mxcsr);
void collect_exceptions(u32& mxcsr);

/// Returns what `compute` does and adds the exceptions to `mxcsr`, or adds them and throws #XM.
/// `is_plain` screens the result.
///
/// Flags are sticky, so a result under the host's MXCSR will do whenever the controls agree and
/// the guest already has every flag that the operation may have raised.
[[gnu::always_inline]] inline auto run_on_host(u32& mxcsr, const auto& compute,
                                               const auto& is_plain)
{
    constexpr u32 inexact = float_exception::precision | float_exception::precision
                                                             << mxcsr_bits::mask_shift;
    auto result = compute();
    const bool ignores_inexact = (mxcsr & (mxcsr_bits::rounding | inexact)) == inexact;
    if (ignores_inexact && is_plain(result)) [[likely]] {
        return result;
    }
    if ((mxcsr & ~float_exception::all) != mxcsr_bits::initial || (host_mxcsr() & ~mxcsr) != 0)
        [[unlikely]] {
        load_guest_controls(mxcsr);
        result = compute();
        collect_exceptions(mxcsr);
    }
    return result;
}

[[gnu::always_inline]] inline auto run_on_host(u32& mxcsr, const auto& compute)
{
    return run_on_host(mxcsr, compute, [](const auto& /*result*/) { return false; });
}

}  // namespace tracesim::x86
