#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits the ways in which translated code leaves the straight path behind one instruction.
class ExitCode {
public:
    ExitCode(Emitter& emitter, const Instruction& instruction, Position position)
        : out_(emitter), instruction_(instruction), position_(position)
    {
    }

    /// Emits Routines::find_block.
    static void write_routine(Emitter& emitter);

    /// Returns the label of an exit that leaves the instruction to the interpreter. The instruction
    /// must have changed nothing by then.
    asmjit::Label side_exit();

    /// Calls Helpers::check if the instruction may be past the horizon. `is_stored` says whether
    /// Cpu::effects has its effects.
    void check_bounds(u32 effects, bool is_stored) const;

    /// Does that for a branch, counts it, and goes on at the target. Without one, RIP has it.
    void follow_branch(u32 effects, std::optional<LinearAddress> target) const;

    /// Jumps to the block at that address, or else at RIP.
    void chain(std::optional<LinearAddress> next) const;

private:
    bool needs_check(u32 effects) const;
    void jump_if_in_doubt(u32 effects, const asmjit::Label& check) const;
    void call_check() const;

    Emitter& out_;
    const Instruction& instruction_;
    Position position_;
    asmjit::Label side_exit_;
};

}  // namespace tracesim::x86
