#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Writes one instruction's accesses to the guest's memory, for when they hit in the soft TLB.
/// They go from the address in RSI, and keep RDX, RSI, R8 and R9.
class MemoryCode {
public:
    /// `position` is the instruction's place in its block.
    MemoryCode(Emitter& emitter, const Instruction& instruction, unsigned position)
        : out_(emitter), instruction_(instruction), position_(position)
    {
    }

    /// Routines::look_up. Each notes the access in Effects, gives the host's address in RDI, and
    /// sets ZF if that is right.
    static void write_routines(Emitter& emitter, Routines& routines);

    /// These put an address of the memory operand into RSI: what LEA gives, and the linear one.
    void effective_address();
    void linear_address();

    /// Returns the bytes at RSI as an operand of the host, which holds until the next access.
    host::Mem access(Use use, unsigned bytes);

    /// Leaves the instruction to the interpreter. It must have changed nothing by then.
    asmjit::Label give_up();

    /// Of the accesses so far.
    u32 effects() const { return effects_; }

private:
    static void write_look_up(Emitter& out, Use use, unsigned bytes);

    Emitter& out_;
    const Instruction& instruction_;
    unsigned position_;
    u32 effects_ = 0;
    asmjit::Label give_up_;
};

}  // namespace tracesim::x86
