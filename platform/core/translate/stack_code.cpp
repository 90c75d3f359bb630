// PUSH, POP and the near branches, with operands of 64 bits.

#include "platform/core/translate/operation_code.hpp"

namespace tracesim::x86 {

bool OperationCode::push()
{
    if (decoded_.zydis.operand_width != 64) {
        return false;
    }
    read(host::rdx, 0);
    push_from(host::rdx);
    return true;
}

void OperationCode::push_from(const host::Gp& value)
{
    out_.mov(host::rsi, general(rsp));
    out_.sub(host::rsi, sizeof(u64));
    out_.mov(memory_.access(Use::write, sizeof(u64)), value);
    out_.mov(general(rsp), host::rsi);
}

bool OperationCode::pop(Gpr pointer, const host::Mem& target)
{
    if (decoded_.zydis.operand_width != 64) {
        return false;
    }
    out_.mov(host::rsi, general(pointer));
    out_.mov(host::rdx, memory_.access(Use::read, sizeof(u64)));
    out_.add(host::rsi, sizeof(u64));
    out_.mov(general(rsp), host::rsi);
    out_.mov(target, host::rdx);
    return true;
}

void OperationCode::require_canonical(const host::Gp& address)
{
    constexpr unsigned unused_bits = 16;
    out_.mov(host::rax, address);
    out_.shl(host::rax, unused_bits);
    out_.sar(host::rax, unused_bits);
    out_.cmp(host::rax, address);
    out_.jne(memory_.side_exit());
}

bool OperationCode::transfer()
{
    using enum model::BranchKind;
    const model::BranchKind kind = instruction_.branch;
    const bool is_direct = kind == direct_jump || kind == direct_call;
    if (decoded_.zydis.operand_width != 64 || kind == conditional ||
        (is_direct && !is_canonical(LinearAddress{instruction_.immediate}))) {
        return false;
    }
    if (kind == near_return) {
        out_.mov(host::rsi, general(rsp));
        out_.mov(host::r8, memory_.access(Use::read, sizeof(u64)));
    } else if (!is_direct) {
        read(host::r8, 0);
    }
    if (!is_direct) {
        require_canonical(host::r8);
    }
    if (kind == near_return) {
        out_.add(host::rsi, sizeof(u64) + instruction_.immediate);
        out_.mov(general(rsp), host::rsi);
    } else if (kind == direct_call || kind == indirect_call) {
        out_.mov(host::rdx, instruction_.next_address().value);
        push_from(host::rdx);
    }
    if (!is_direct) {
        out_.mov(out_.at(registers_.rip), host::r8);
    }
    return true;
}

}  // namespace tracesim::x86
