#include "platform/core/semantics/floating/host_sse.hpp"

#include "platform/core/state/fault.hpp"

namespace tracesim::x86 {
namespace {

void set_host_mxcsr(u32 value)
{
    asm volatile("ldmxcsr %0" : : "m"(value));
}

}  // namespace

void raise_on_host(u32 exceptions)
{
    set_host_mxcsr(host_mxcsr() | exceptions);
}

void load_guest_controls(u32 mxcsr)
{
    using namespace float_exception;
    u32 controls = (mxcsr & ~all) | mxcsr_bits::masks;
    if ((unmasked_exceptions(mxcsr) & underflow) != 0) {
        // Unmasked, even an exact tiny result underflows. Masked, it does so only when flushed.
        controls |= mxcsr_bits::flush_to_zero;
    }
    set_host_mxcsr(controls);
}

void collect_exceptions(u32& mxcsr)
{
    using namespace float_exception;
    const u32 unmasked = unmasked_exceptions(mxcsr);
    u32 raised = host_mxcsr() & all;
    set_host_mxcsr(mxcsr_bits::initial);

    // An unmasked fault in the operands stops the instruction before it computes anything.
    constexpr u32 of_operands = invalid | denormal | zero_divide;
    if ((raised & unmasked & of_operands) != 0) {
        raised &= of_operands;
    }
    mxcsr |= raised;
    if ((raised & unmasked) != 0) {
        throw Fault{Vector::simd_error};
    }
}

}  // namespace tracesim::x86
