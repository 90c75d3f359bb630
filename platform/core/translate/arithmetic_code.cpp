// Arithmetic, logic and shifts. The host's own instruction gives the result, but no undefined flag.

#include "platform/core/translate/operation_code.hpp"

namespace tracesim::x86 {

namespace Inst = host::Inst;

bool OperationCode::write_arithmetic()
{
    using enum FlagSource;
    switch (decoded_.zydis.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
        return binary(Inst::kIdAdd, sum, Use::modify);
    case ZYDIS_MNEMONIC_SUB:
        return binary(Inst::kIdSub, difference, Use::modify);
    case ZYDIS_MNEMONIC_CMP:
        return binary(Inst::kIdNone, difference, Use::read);
    case ZYDIS_MNEMONIC_AND:
        return binary(Inst::kIdAnd, logic, Use::modify);
    case ZYDIS_MNEMONIC_TEST:
        return binary(Inst::kIdAnd, logic, Use::read);
    case ZYDIS_MNEMONIC_OR:
        return binary(Inst::kIdOr, logic, Use::modify);
    case ZYDIS_MNEMONIC_XOR:
        return binary(Inst::kIdXor, logic, Use::modify);
    case ZYDIS_MNEMONIC_ADC:
        return with_carry(Inst::kIdAdc);
    case ZYDIS_MNEMONIC_SBB:
        return with_carry(Inst::kIdSbb);
    case ZYDIS_MNEMONIC_INC:
        return with_carry(Inst::kIdInc);
    case ZYDIS_MNEMONIC_DEC:
        return with_carry(Inst::kIdDec);
    case ZYDIS_MNEMONIC_NEG:
        return unary(Inst::kIdNeg);
    case ZYDIS_MNEMONIC_NOT:
        return unary(Inst::kIdNot);
    case ZYDIS_MNEMONIC_BSWAP:
        return bytes_of(0) >= sizeof(u32) && unary(Inst::kIdBswap);
    case ZYDIS_MNEMONIC_SHL:
        return shift(Inst::kIdShl, shift_left);
    case ZYDIS_MNEMONIC_SHR:
        return shift(Inst::kIdShr, shift_right);
    case ZYDIS_MNEMONIC_SAR:
        return shift(Inst::kIdSar, shift_right_signed);
    case ZYDIS_MNEMONIC_ROL:
        return shift(Inst::kIdRol, rotate_left);
    case ZYDIS_MNEMONIC_ROR:
        return shift(Inst::kIdRor, rotate_right);
    case ZYDIS_MNEMONIC_IMUL:
        return decoded_.operand_count() == 1 ? multiply_accumulator(Inst::kIdImul, product)
                                             : multiply();
    case ZYDIS_MNEMONIC_MUL:
        return multiply_accumulator(Inst::kIdMul, unsigned_product);
    case ZYDIS_MNEMONIC_DIV:
        return divide(false);
    case ZYDIS_MNEMONIC_IDIV:
        return divide(true);
    case ZYDIS_MNEMONIC_BSF:
        return scan_bits(Inst::kIdBsf);
    case ZYDIS_MNEMONIC_BSR:
        return scan_bits(Inst::kIdBsr);
    case ZYDIS_MNEMONIC_BT:
        return test_bit();
    default:
        return false;
    }
}

bool OperationCode::binary(asmjit::InstId operation, FlagSource flags, Use use)
{
    const unsigned bytes = bytes_of(0);
    const asmjit::Operand right = source(1);
    const host::Mem place = locate(0, use);
    read(host::rax, place);
    if (flags != FlagSource::logic) {
        flags_.record(flags, bytes, host::rax, right);
    }
    if (operation != Inst::kIdNone) {
        out_.emit(operation, sized(host::rax, bytes),
                  right.isImm() ? right : asmjit::Operand(sized(host::rdx, bytes)));
    }
    if (flags == FlagSource::logic) {
        flags_.record(flags, bytes, host::rax);
    }
    if (use == Use::modify) {
        write_back(0, place, host::rax);
    }
    return true;
}

/// For those that take CF in, or keep it.
bool OperationCode::with_carry(asmjit::InstId operation)
{
    const unsigned bytes = bytes_of(0);
    if (decoded_.operand_count() == 2 || !flags_.are_unseen()) {
        out_.set(flags_.test(Condition::below), host::r8b);
    }
    const asmjit::Operand right = decoded_.operand_count() == 2 ? source(1) : asmjit::Operand();
    const host::Mem place = locate(0, Use::modify);
    read(host::rcx, place);
    out_.neg(host::r8b);
    out_.emit(operation, sized(host::rcx, bytes),
              right.isReg() ? asmjit::Operand(sized(host::rdx, bytes)) : right);
    flags_.record_from_host();
    write_back(0, place, host::rcx);
    return true;
}

bool OperationCode::unary(asmjit::InstId operation)
{
    const host::Mem place = locate(0, Use::modify);
    read(host::rax, place);
    if (operation == Inst::kIdNeg) {
        flags_.record(FlagSource::difference, bytes_of(0), asmjit::Imm(0), host::rax);
    }
    out_.emit(operation, sized(host::rax, bytes_of(0)));
    write_back(0, place, host::rax);
    return true;
}

bool OperationCode::shift(asmjit::InstId operation, FlagSource flags)
{
    const unsigned bytes = bytes_of(0);
    const u64 mask = bytes == sizeof(u64) ? 63 : 31;
    if (flags >= FlagSource::rotate_left && !flags_.are_unseen()) {
        flags_.materialise();
    }
    const host::Mem place = locate(0, Use::modify);
    read(host::rax, place);
    if (!decoded_.is_immediate(1)) {
        const asmjit::Label shifted = out_.newLabel();
        out_.mov(host::rcx, general(rcx));
        out_.and_(host::ecx, mask);
        out_.short_().jz(shifted);
        flags_.record(flags, bytes, host::rax, host::rcx);
        flags_.invalidate();
        out_.emit(operation, sized(host::rax, bytes), host::cl);
        out_.bind(shifted);
    } else if (const asmjit::Imm count(instruction_.immediate & mask); count.value() != 0) {
        flags_.record(flags, bytes, host::rax, count);
        out_.emit(operation, sized(host::rax, bytes), count);
    }
    write_back(0, place, host::rax);
    return true;
}

bool OperationCode::multiply()
{
    const unsigned bytes = bytes_of(0);
    read(host::rdx, 1);
    read(host::rax, decoded_.operand_count() == 2 ? 0 : 2);
    flags_.record(FlagSource::product, bytes, host::rax, host::rdx);
    out_.imul(sized(host::rax, bytes), sized(host::rdx, bytes));
    write_back(0, locate(0, Use::write), host::rax);
    return true;
}

bool OperationCode::multiply_accumulator(asmjit::InstId operation, FlagSource flags)
{
    const unsigned bytes = bytes_of(0);
    if (bytes < sizeof(u32)) {
        return false;
    }
    read(host::r8, 0);
    out_.mov(host::rax, general(rax));
    flags_.record(flags, bytes, host::rax, host::r8);
    out_.emit(operation, sized(host::r8, bytes));
    out_.mov(general(rax), host::rax);
    out_.mov(general(rdx), host::rdx);
    return true;
}

// Whatever might overflow is left to the interpreter. The flags keep their values.
bool OperationCode::divide(bool is_signed)
{
    const unsigned bytes = bytes_of(0);
    if (bytes < sizeof(u32)) {
        return false;
    }
    const host::Gp divisor = sized(host::r8, bytes);
    const host::Gp upper = sized(host::rdx, bytes);
    read(host::r8, 0);
    out_.mov(host::rax, general(rax));
    out_.mov(host::rdx, general(rdx));
    if (is_signed) {
        const host::Gp scratch = sized(host::rcx, bytes);
        out_.lea(host::rcx, host::ptr(host::r8, 1));
        out_.cmp(scratch, 1);  // The divisor is 0 or -1.
        out_.jbe(memory_.side_exit());
        out_.mov(host::rcx, host::rax);
        out_.sar(scratch, 8 * bytes - 1);
        out_.cmp(upper, scratch);
        out_.jne(memory_.side_exit());
    } else {
        out_.cmp(upper, divisor);
        out_.jae(memory_.side_exit());
    }
    out_.emit(is_signed ? Inst::kIdIdiv : Inst::kIdDiv, divisor);
    out_.mov(general(rax), host::rax);
    out_.mov(general(rdx), host::rdx);
    return true;
}

// A source of zero leaves the whole target as it is.
bool OperationCode::scan_bits(asmjit::InstId operation)
{
    if (bytes_of(0) < sizeof(u32)) {
        return false;
    }
    read(host::rdx, 1);
    flags_.record(FlagSource::logic, bytes_of(0), host::rdx);
    host::Mem target = locate(0, Use::modify);
    target.setSize(sizeof(u64));
    out_.emit(operation, host::rax, host::rdx);
    out_.cmovz(host::rax, target);
    out_.mov(target, host::rax);
    return true;
}

// An offset in a register may reach outside a memory operand.
bool OperationCode::test_bit()
{
    if (decoded_.is_memory(0) && !decoded_.is_immediate(1)) {
        return false;
    }
    flags_.materialise();
    read(host::rdx, 0);
    read(host::rcx, 1);
    out_.and_(host::ecx, decoded_.width(0) - 1);
    out_.shr(host::rdx, host::cl);
    out_.and_(host::edx, 1);
    flags_.record(FlagSource::bit_test, sizeof(u32), host::rdx);
    return true;
}

}  // namespace tracesim::x86
