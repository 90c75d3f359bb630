#pragma once

#include "platform/core/translate/exit_code.hpp"

namespace tracesim::x86 {

/// Emits one instruction's accesses to guest memory, for the case that they hit in the soft TLB.
/// The code takes the address in RSI, and preserves RDX, RSI, R8 and R9.
class MemoryCode {
public:
    MemoryCode(Emitter& emitter, const Instruction& instruction, ExitCode& exits)
        : out_(emitter), instruction_(instruction), exits_(exits)
    {
    }

    /// These put an address of the memory operand into RSI: what LEA gives, and the linear one.
    void effective_address();
    void linear_address();

    /// Returns the bytes at RSI as an operand of the host, which holds until the next access.
    host::Mem access(Use use, unsigned bytes);

    asmjit::Label side_exit() { return exits_.side_exit(); }

    /// The Effects bits of the accesses emitted so far.
    u32 effects() const { return effects_; }

private:
    void look_up(Use use, unsigned bytes);

    Emitter& out_;
    const Instruction& instruction_;
    ExitCode& exits_;
    u32 effects_ = 0;
};

}  // namespace tracesim::x86
