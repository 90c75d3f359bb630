// Near branches. Far ones are in far_transfers.cpp.

#include "platform/core/semantics/conditions.hpp"
#include "platform/core/semantics/instruction_set.hpp"
#include "platform/core/semantics/operands.hpp"
#include "platform/core/semantics/stack.hpp"

namespace tracesim::x86 {

namespace {

void jump_if(bool taken, Cpu& cpu, const Instruction& instruction)
{
    if (taken) {
        cpu.registers.rip = {instruction.immediate};
    } else {
        cpu.effects.bits |= Effects::not_taken;
    }
}

template <Condition condition>
void conditional_jump(Cpu& cpu, const Instruction& instruction)
{
    jump_if(cpu.registers.flags.holds(condition), cpu, instruction);
}

template <class Count>
void jump_if_count_is_zero(Cpu& cpu, const Instruction& instruction)
{
    jump_if(Fixed<Count, rcx>::read(cpu, instruction) == 0, cpu, instruction);
}

template <class Count, Condition... condition>
void loop(Cpu& cpu, const Instruction& instruction)
{
    const Count count = Fixed<Count, rcx>::read(cpu, instruction) - 1;
    Fixed<Count, rcx>::write(cpu, instruction, count);
    jump_if(((count != 0) && ... && cpu.registers.flags.holds(condition)), cpu, instruction);
}

template <class Target>
void jump(Cpu& cpu, const Instruction& instruction)
{
    cpu.registers.rip = branch_target(Target::read(cpu, instruction));
}

template <class Target>
void call(Cpu& cpu, const Instruction& instruction)
{
    const LinearAddress target = branch_target(Target::read(cpu, instruction));
    Stack stack(cpu);
    stack.push(static_cast<typename Target::Value>(instruction.next_address().value));
    stack.commit();
    cpu.registers.rip = target;
}

template <class T>
void near_return(Cpu& cpu, const Instruction& instruction)
{
    Stack stack(cpu);
    cpu.registers.rip = branch_target(stack.pop<T>());
    stack.release(instruction.immediate);
    stack.commit();
}

bool is_far(const Decoded& decoded)
{
    return decoded.instruction.branch == model::BranchKind::far;
}

/// Calls `choose` with a zero as wide as the instruction pointer. In 64-bit mode Intel ignores an
/// operand-size prefix on a near branch.
template <class Chooser>
Handler if_near(const Decoded& decoded, Chooser choose)
{
    if (is_far(decoded)) {
        return nullptr;
    }
    if (!decoded.is_32_bit_code()) {
        return choose(u64{});
    }
    return decoded.zydis.operand_width == 32 ? Handler{choose(u32{})} : nullptr;
}

template <class Chooser>
Handler with_near_target(const Decoded& decoded, Chooser choose)
{
    return if_near(decoded, [&]<class T>(T) {
        return decoded.is_immediate(0) ? choose(Immediate<T>{})
                                       : with_operand<T, 0>(decoded, choose);
    });
}

template <Condition... condition>
Handler bind_loop(Decoded& decoded)
{
    return decoded.instruction.short_address ? &loop<u32, condition...> : &loop<u64, condition...>;
}

}  // namespace

void add_control_transfers(InstructionSet& set)
{
    set.add({ZYDIS_MNEMONIC_JO, ZYDIS_MNEMONIC_JNO, ZYDIS_MNEMONIC_JB, ZYDIS_MNEMONIC_JNB,
             ZYDIS_MNEMONIC_JZ, ZYDIS_MNEMONIC_JNZ, ZYDIS_MNEMONIC_JBE, ZYDIS_MNEMONIC_JNBE,
             ZYDIS_MNEMONIC_JS, ZYDIS_MNEMONIC_JNS, ZYDIS_MNEMONIC_JP, ZYDIS_MNEMONIC_JNP,
             ZYDIS_MNEMONIC_JL, ZYDIS_MNEMONIC_JNL, ZYDIS_MNEMONIC_JLE, ZYDIS_MNEMONIC_JNLE},
            [](Decoded& decoded) {
                return with_condition(
                    decoded, []<class When>(When) { return &conditional_jump<When::value>; });
            });
    set.add(ZYDIS_MNEMONIC_JECXZ, always<jump_if_count_is_zero<u32>>);
    set.add(ZYDIS_MNEMONIC_JRCXZ, always<jump_if_count_is_zero<u64>>);
    set.add(ZYDIS_MNEMONIC_LOOP, bind_loop<>);
    set.add(ZYDIS_MNEMONIC_LOOPE, bind_loop<Condition::equal>);
    set.add(ZYDIS_MNEMONIC_LOOPNE, bind_loop<Condition::not_equal>);
    set.add(ZYDIS_MNEMONIC_JMP, [](Decoded& decoded) {
        return with_near_target(decoded, []<class Target>(Target) { return &jump<Target>; });
    });
    set.add(ZYDIS_MNEMONIC_CALL, [](Decoded& decoded) {
        return with_near_target(decoded, []<class Target>(Target) { return &call<Target>; });
    });
    set.add(ZYDIS_MNEMONIC_RET, [](Decoded& decoded) {
        return if_near(decoded, []<class T>(T) { return &near_return<T>; });
    });
}

}  // namespace tracesim::x86
