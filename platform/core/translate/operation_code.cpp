// The choice of the forms that are emitted in line, their operands, and the moves.

#include "platform/core/translate/operation_code.hpp"

namespace tracesim::x86 {

bool OperationCode::write()
{
    if ((instruction_.effects & Effects::attention) != 0) {
        return false;
    }
    return (!decoded_.is_vex() && decoded_.has_only_general_operands() && write_integer()) ||
           write_on_host();
}

bool OperationCode::write_integer()
{
    switch (decoded_.zydis.meta.category) {
    case ZYDIS_CATEGORY_CMOV:
        return move_if();
    case ZYDIS_CATEGORY_SETCC:
        return set_if();
    default:
        break;
    }
    switch (decoded_.zydis.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return true;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        return move();
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return extend_sign();
    case ZYDIS_MNEMONIC_CDQ:
        return extend_sign_into_rdx(sizeof(u32));
    case ZYDIS_MNEMONIC_CQO:
        return extend_sign_into_rdx(sizeof(u64));
    case ZYDIS_MNEMONIC_LEA:
        return load_address();
    case ZYDIS_MNEMONIC_PUSH:
        return push();
    case ZYDIS_MNEMONIC_POP:
        return !decoded_.is_memory(0) && pop(rsp, locate(0, Use::write));
    case ZYDIS_MNEMONIC_LEAVE:
        return pop(rbp, general(rbp));
    default:
        return (instruction_.effects & Effects::branched) != 0 ? transfer() : write_arithmetic();
    }
}

/// Returns the host operand for a register or memory operand. For memory, it emits the access.
host::Mem OperationCode::locate(unsigned n, Use use)
{
    if (decoded_.is_memory(n)) {
        memory_.linear_address();
        return memory_.access(use, bytes_of(n));
    }
    const auto* const bytes = reinterpret_cast<const std::byte*>(&registers_.general);
    return out_.at(bytes + instruction_.operand[n], bytes_of(n));
}

/// The value is zero-extended.
void OperationCode::read(const host::Gp& target, const host::Mem& place)
{
    if (place.size() < sizeof(u32)) {
        out_.movzx(target.r32(), place);
    } else {
        out_.mov(sized(target, place.size()), place);
    }
}

void OperationCode::read(const host::Gp& target, unsigned n)
{
    if (decoded_.is_immediate(n)) {
        out_.mov(target, instruction_.immediate);
    } else {
        read(target, locate(n, Use::read));
    }
}

/// An immediate of at most 32 bits as it is, and any other operand in RDX.
asmjit::Operand OperationCode::source(unsigned n)
{
    if (decoded_.is_immediate(n)) {
        const unsigned unused = 64 - std::min(decoded_.width(0), 32U);
        return asmjit::Imm(static_cast<i64>(instruction_.immediate << unused) >> unused);
    }
    read(host::rdx, n);
    return host::rdx;
}

/// For a 32-bit register, the value must have zeros above it.
void OperationCode::write_back(unsigned n, const host::Mem& place, const host::Gp& value)
{
    const bool clears = place.size() == sizeof(u32) && !decoded_.is_memory(n);
    host::Mem target = place;
    target.setSize(clears ? sizeof(u64) : place.size());
    out_.mov(target, sized(value, target.size()));
}

bool OperationCode::move()
{
    if (decoded_.is_immediate(1)) {
        const unsigned unused = 64 - decoded_.width(0);
        out_.mov(host::rdx, instruction_.immediate << unused >> unused);
    } else {
        read(host::rdx, 1);
    }
    write_back(0, locate(0, Use::write), host::rdx);
    return true;
}

bool OperationCode::extend_sign()
{
    if (bytes_of(0) <= bytes_of(1)) {
        return false;
    }
    const host::Mem from = locate(1, Use::read);
    out_.emit(from.size() == sizeof(u32) ? host::Inst::kIdMovsxd : host::Inst::kIdMovsx,
              sized(host::rdx, bytes_of(0)), from);
    write_back(0, locate(0, Use::write), host::rdx);
    return true;
}

bool OperationCode::extend_sign_into_rdx(unsigned bytes)
{
    read(host::rdx, out_.at(&registers_.general[rax], bytes));
    out_.sar(sized(host::rdx, bytes), 8 * bytes - 1);
    out_.mov(general(rdx), host::rdx);
    return true;
}

bool OperationCode::load_address()
{
    memory_.effective_address();
    if (bytes_of(0) == sizeof(u32)) {
        out_.mov(host::esi, host::esi);
    }
    write_back(0, locate(0, Use::write), host::rsi);
    return true;
}

bool OperationCode::move_if()
{
    read(host::r8, 1);
    const host::CondCode holds = flags_.test(condition_of(decoded_));
    const host::Mem target = locate(0, Use::modify);
    read(host::rdx, target);
    out_.cmov(holds, host::rdx, host::r8);
    write_back(0, target, host::rdx);
    return true;
}

bool OperationCode::set_if()
{
    out_.set(flags_.test(condition_of(decoded_)), host::dl);
    write_back(0, locate(0, Use::write), host::rdx);
    return true;
}

}  // namespace tracesim::x86
