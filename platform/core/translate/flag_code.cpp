#include "platform/core/translate/flag_code.hpp"

namespace tracesim::x86 {

namespace {

void call_with_flags(Emitter& out, auto function)
{
    out.push(host::r8);  // That also aligns the stack.
    out.load_address(host::rdi, &out.context.run.flags);
    out.load_address(host::rsi, &out.context.cpu.registers.flags);
    out.call_to(function);
    out.pop(host::r8);
}

/// Undoes FlagCode::record_from_host, from RAX.
void restore_flags(Emitter& out)
{
    out.add(host::al, std::numeric_limits<std::int8_t>::max());
    out.sahf();
}

/// Repeats a pending operation on the host, if that gives all the flags but AF.
bool repeat_on_host(Emitter& out, FlagSource source, unsigned bytes)
{
    if (source > FlagSource::from_host) {
        return false;
    }
    const PendingFlags& pending = out.context.run.flags;
    const host::Gp left = sized(host::rax, bytes);
    out.mov(host::rax, out.at(pending.left));
    if (source == FlagSource::from_host) {
        restore_flags(out);
    } else if (source == FlagSource::logic) {
        out.test(left, left);
    } else {
        out.emit(source == FlagSource::sum ? host::Inst::kIdAdd : host::Inst::kIdCmp, left,
                 out.at(&pending.right, bytes));
    }
    return true;
}

}  // namespace

void FlagCode::write_routines(Emitter& emitter, Routines& routines)
{
    routines.materialise_flags = emitter.start_routine();
    call_with_flags(
        emitter, +[](PendingFlags& pending, StatusFlags& flags) { pending.materialise(flags); });
    emitter.ret();

    routines.repeat_flags.fill(emitter.start_routine());
    call_with_flags(
        emitter, +[](PendingFlags& pending, StatusFlags& flags) {
            pending.materialise(flags);
            return PendingFlags::as_from_host(flags);
        });
    restore_flags(emitter);
    emitter.ret();
    using enum FlagSource;
    for (const FlagSource source : {sum, difference, logic, from_host}) {
        for (const unsigned bytes : {1, 2, 4, 8}) {
            routines.repeat_flags.at(PendingFlags::operation_of(source, bytes)) = emitter.here();
            repeat_on_host(emitter, source, bytes);
            emitter.ret();
        }
    }
}

std::vector<bool> FlagCode::find_unseen(std::span<const Decoded> block)
{
    std::vector<bool> unseen(block.size());
    for (std::size_t n = block.size() - 1; n > 0; --n) {
        const Decoded& next = block[n];
        const bool is_plain = (next.instruction.effects &
                               (Effects::executed | Effects::attention)) == Effects::executed &&
                              next.has_only_general_operands() &&
                              (next.zydis.mnemonic == ZYDIS_MNEMONIC_LEA ||
                               (!next.is_memory(0) && !next.is_memory(1)));
        const bool replaces = next.is_one_of(
            {ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_CMP, ZYDIS_MNEMONIC_AND,
             ZYDIS_MNEMONIC_OR, ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_TEST});
        const bool ignores = next.is_one_of(
            {ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_MOVZX, ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_NOT,
             ZYDIS_MNEMONIC_SHL, ZYDIS_MNEMONIC_SHR, ZYDIS_MNEMONIC_SAR, ZYDIS_MNEMONIC_ROL,
             ZYDIS_MNEMONIC_ROR, ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC});
        unseen[n - 1] = is_plain && (replaces || (ignores && unseen[n]));
    }
    return unseen;
}

void FlagCode::record(FlagSource source, unsigned bytes, const asmjit::Operand& left,
                      const asmjit::Operand& right)
{
    if (are_unseen_) {
        return;
    }
    const PendingFlags& pending = out_.context.run.flags;
    out_.emit(host::Inst::kIdMov, out_.at(pending.left), left);
    if (!right.isNone()) {
        out_.emit(host::Inst::kIdMov, out_.at(pending.right), right);
    }
    if (source_ != source || bytes_ != bytes) {
        out_.mov(out_.at(pending.operation), PendingFlags::operation_of(source, bytes));
    }
    is_materialised_ = false;
    source_ = source;
    bytes_ = bytes;
}

void FlagCode::record_from_host()
{
    out_.lahf();
    out_.seto(host::al);
    record(FlagSource::from_host, sizeof(u16), host::rax);
}

void FlagCode::invalidate()
{
    is_materialised_ = false;
    source_.reset();
}

void FlagCode::materialise()
{
    if (!is_materialised_) {
        out_.call_to(out_.routines.materialise_flags);
    }
    is_materialised_ = true;
    source_.reset();
}

host::CondCode FlagCode::test(Condition condition)
{
    const PendingFlags& pending = out_.context.run.flags;
    if (source_ == FlagSource::bit_test &&
        (condition == Condition::below || condition == Condition::above_or_equal)) {
        out_.bt(out_.at(pending.left), 0);
    } else if (!source_ || !repeat_on_host(out_, *source_, bytes_)) {
        out_.movzx(host::eax, out_.at(pending.operation));
        out_.call(out_.at(out_.routines.repeat_flags[0], host::rax, sizeof(void*)));
        source_.reset();
    }
    return static_cast<host::CondCode>(condition);
}

}  // namespace tracesim::x86
