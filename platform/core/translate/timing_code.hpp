#pragma once

// Emits the PipelineModel's rules as host code. Flat timing needs none.

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits FrontEnd::deliver, at the first instruction of the stretch.
void write_delivery(Emitter& emitter, Stretch& stretch);
/// Emits the wait for it of the nth instruction of the stretch.
void write_wait_for_delivery(Emitter& emitter, unsigned n);

/// Emits PipelineModel::time_instruction. The code expects Cpu::effects to be up to date. For a
/// branch, it leaves the completion time in R8.
void write_timing(Emitter& emitter, const Instruction& instruction, Position position, u32 effects);

/// Emits PipelineModel::time_branch. The code expects that time in R8, and an indirect target in
/// RIP.
void write_branch_timing(Emitter& emitter, const Instruction& branch);

/// Does both for a conditional jump, by calling a routine.
void write_jump_timing(Emitter& emitter, const Instruction& jump, bool taken);

/// Emits Accountant::account_aftermath for a branch that was predicted.
void write_aftermath(Emitter& emitter, const Instruction& branch);

/// Host code cannot portably call a member function, so it calls this function instead.
template <auto method, class... Parameters>
auto thunk_for(Ticks (PipelineModel::* /*method*/)(Parameters...))
{
    return +[](PipelineModel& model, Parameters... arguments) {
        return (model.*method)(arguments...);
    };
}

template <auto method>
void call_model(Emitter& out, std::initializer_list<asmjit::Operand> arguments)
{
    out.call_method(thunk_for<method>(method), &out.pipeline().model(), arguments);
}

/// The method's first argument is `issue`, and the others are in their registers.
template <auto method>
void jump_to_method(Emitter& out)
{
    out.mov(host::rdi, pinned::model);
    out.mov(host::rsi, pinned::next_issue);
    out.mov(host::rax, thunk_for<method>(method));
    out.jmp(host::rax);
}

/// If there is a baseline, emits `write` with the pinned registers on its clock. Before that, the
/// baseline gets these effects and the instruction's address.
void write_for_baseline(Emitter& emitter, const Instruction& instruction, Position position,
                        u32 effects, const std::function<void()>& write);

/// These copy the times of the PipelineClock to and from their pinned registers.
void load_clock(Emitter& emitter);
void store_clock(Emitter& emitter);

}  // namespace tracesim::x86
