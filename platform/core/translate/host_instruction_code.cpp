// SSE, AVX and a few operations on bits. The host runs the guest's own instruction, on copies of
// its registers.

#include "platform/core/translate/operation_code.hpp"

#include <boost/container/static_vector.hpp>

namespace tracesim::x86 {

namespace {

using HostOperands = boost::container::static_vector<asmjit::Operand, 4>;

/// Whether its visible operands, and the status flags if it defines them all, say all that it does.
bool is_self_contained(const Decoded& decoded)
{
    const bool is_vector = decoded.uses(ZYDIS_REGCLASS_XMM) || decoded.uses(ZYDIS_REGCLASS_YMM);
    const bool is_on_bits =
        decoded.width(0) >= 32 &&
        decoded.is_one_of({ZYDIS_MNEMONIC_POPCNT, ZYDIS_MNEMONIC_SHLX, ZYDIS_MNEMONIC_SHRX,
                           ZYDIS_MNEMONIC_SARX, ZYDIS_MNEMONIC_RORX, ZYDIS_MNEMONIC_PDEP,
                           ZYDIS_MNEMONIC_PEXT});
    const bool is_masked =
        decoded.is_one_of({ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VMASKMOVPD,
                           ZYDIS_MNEMONIC_VPMASKMOVD, ZYDIS_MNEMONIC_VPMASKMOVQ});
    // Hosts differ in the order in which they add the products, and so in which NaN wins.
    const bool is_dot_product = decoded.is_one_of(
        {ZYDIS_MNEMONIC_DPPS, ZYDIS_MNEMONIC_DPPD, ZYDIS_MNEMONIC_VDPPS, ZYDIS_MNEMONIC_VDPPD});
    const unsigned hidden = decoded.zydis.operand_count - decoded.operand_count();
    const bool hides_only_flags =
        hidden == 1 && decoded.register_class(decoded.operand_count()) == ZYDIS_REGCLASS_FLAGS;
    return (is_vector || is_on_bits) && !is_masked && !is_dot_product &&
           (hidden == 0 || hides_only_flags);
}

/// The nth operand is in the host's nth vector register, or in the nth of four general ones.
std::optional<asmjit::Operand> host_operand(const Decoded& decoded, unsigned n)
{
    constexpr std::array general{host::rdx, host::r8, host::r9, host::rcx};
    const ZydisDecodedOperand& operand = decoded.operands[n];
    const unsigned bytes = operand.size / 8U;
    if (decoded.is_immediate(n)) {
        return asmjit::Imm(static_cast<u8>(operand.imm.value.u));
    }
    if (decoded.is_memory(n) && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM &&
        std::has_single_bit(bytes)) {
        return host::ptr(host::rdi, 0, bytes);
    }
    switch (decoded.register_class(n)) {
    case ZYDIS_REGCLASS_XMM:
        return host::xmm(n);
    case ZYDIS_REGCLASS_YMM:
        return host::ymm(n);
    case ZYDIS_REGCLASS_GPR32:
        return general.at(n).r32();
    case ZYDIS_REGCLASS_GPR64:
        return general.at(n);
    default:
        return std::nullopt;
    }
}

bool host_can_run(asmjit::InstId operation, const HostOperands& operands)
{
    namespace api = asmjit::InstAPI;
    const asmjit::BaseInst instruction(operation);
    asmjit::CpuFeatures needed;
    return operation != host::Inst::kIdNone &&
           api::validate(asmjit::Arch::kX64, instruction, operands.data(), operands.size()) == 0 &&
           api::queryFeatures(asmjit::Arch::kX64, instruction, operands.data(), operands.size(),
                              &needed) == 0 &&
           asmjit::CpuInfo::host().features().hasAll(needed);
}

bool needs_alignment(const Decoded& decoded, unsigned bytes)
{
    if (decoded.is_vex()) {
        return decoded.zydis.meta.exception_class == ZYDIS_EXCEPTION_CLASS_AVX1;
    }
    return bytes == sizeof(Xmm) &&
           !decoded.is_one_of({ZYDIS_MNEMONIC_MOVUPS, ZYDIS_MNEMONIC_MOVUPD, ZYDIS_MNEMONIC_MOVDQU,
                               ZYDIS_MNEMONIC_LDDQU});
}

/// It errs towards yes. The mnemonics of the operations on integers begin with P or VP.
bool may_use_mxcsr(const Decoded& decoded, std::string_view mnemonic)
{
    const ZydisInstructionCategory category = decoded.zydis.meta.category;
    return decoded.uses_vector_registers() && !mnemonic.starts_with('p') &&
           !mnemonic.starts_with("vp") && category != ZYDIS_CATEGORY_DATAXFER &&
           category != ZYDIS_CATEGORY_LOGICAL_FP;
}

bool is_written(const ZydisDecodedOperand& operand)
{
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

}  // namespace

bool OperationCode::write_on_host()
{
    if (decoded_.zydis.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) {
        out_.xorps(host::xmm0, host::xmm0);
        for (const Xmm& upper : registers_.floats.ymm_high) {
            out_.movaps(out_.at(upper), host::xmm0);
        }
        return true;
    }
    if (!is_self_contained(decoded_)) {
        return false;
    }
    HostOperands operands;
    for (unsigned n = 0; n < decoded_.operand_count(); ++n) {
        const std::optional<asmjit::Operand> operand = host_operand(decoded_, n);
        if (!operand) {
            return false;
        }
        operands.push_back(*operand);
    }
    const std::string_view name = ZydisMnemonicGetString(decoded_.zydis.mnemonic);
    const asmjit::InstId operation =
        asmjit::InstAPI::stringToInstId(asmjit::Arch::kX64, name.data(), name.size());
    if (!host_can_run(operation, operands)) {
        return false;
    }

    if (may_use_mxcsr(decoded_, name)) {
        load_guest_mxcsr();
    }
    for (unsigned n = 0; n < operands.size(); ++n) {
        if (decoded_.is_memory(n)) {
            locate_vector(n);
        }
    }
    for (unsigned n = 0; n < operands.size(); ++n) {
        if (operands[n].isReg()) {
            copy_to_host(n, operands[n].as<host::Reg>());
        }
    }
    out_.emitOpArray(operation, operands.data(), operands.size());
    if (decoded_.zydis.operand_count > operands.size()) {
        flags_.record_from_host();
    }
    if (operands[0].isReg() && is_written(decoded_.operands[0])) {
        copy_from_host(operands[0].as<host::Reg>());
    }
    if (std::ranges::any_of(operands, [](const auto& each) { return host::Reg::isYmm(each); })) {
        out_.vzeroupper();  // The simulator's own SSE code would be slow otherwise.
    }
    return true;
}

/// While all exceptions are masked, they can gather in the host's MXCSR until a handler is called.
void OperationCode::load_guest_mxcsr()
{
    const asmjit::Label loaded = out_.newLabel();
    out_.cmp(out_.at(out_.context.run.has_guest_mxcsr), 0);
    out_.je(out_.out_of_line([&out = out_, unmasked = memory_.side_exit(), loaded] {
        const u32& mxcsr = out.context.cpu.registers.floats.mxcsr;
        out.mov(host::eax, out.at(mxcsr));
        out.not_(host::eax);
        out.test(host::eax, mxcsr_bits::masks);
        out.jnz(unmasked);
        out.ldmxcsr(out.at(mxcsr));
        out.mov(out.at(out.context.run.has_guest_mxcsr), 1);
        out.jmp(loaded);
    }));
    out_.bind(loaded);
}

/// The host's instruction demands the same alignment, which a Frame need not have.
void OperationCode::locate_vector(unsigned n)
{
    memory_.linear_address();
    memory_.access(is_written(decoded_.operands[n]) ? Use::write : Use::read, bytes_of(n));
    if (needs_alignment(decoded_, bytes_of(n))) {
        out_.or_(host::esi, host::edi);
        out_.test(host::sil, bytes_of(n) - 1);
        out_.jnz(memory_.side_exit());
    }
}

/// Without VEX, an instruction keeps the part of its target that it does not write.
void OperationCode::copy_to_host(unsigned n, const host::Reg& copy)
{
    const ZydisDecodedOperand& operand = decoded_.operands[n];
    const ZyanI8 number = ZydisRegisterGetId(operand.reg.value);
    const bool merges = copy.isXmm() && !decoded_.is_vex() && bytes_of(n) < sizeof(Xmm);
    if (operand.actions == ZYDIS_OPERAND_ACTION_WRITE && !merges) {
        return;
    }
    if (copy.isGp()) {
        out_.mov(host::gpq(copy.id()), general(static_cast<Gpr>(number)));
        return;
    }
    out_.emit(decoded_.is_vex() ? host::Inst::kIdVmovaps : host::Inst::kIdMovaps, host::xmm(n),
              out_.at(registers_.floats.xmm[number]));
    if (copy.isYmm()) {
        out_.vinsertf128(host::ymm(n), host::ymm(n), out_.at(registers_.floats.ymm_high[number]),
                         1);
    }
}

void OperationCode::copy_from_host(const host::Reg& copy)
{
    const ZyanI8 number = ZydisRegisterGetId(decoded_.operands[0].reg.value);
    if (copy.isGp()) {
        out_.mov(general(static_cast<Gpr>(number)), host::gpq(copy.id()));
        return;
    }
    const FloatState& floats = registers_.floats;
    if (!decoded_.is_vex()) {
        out_.movaps(out_.at(floats.xmm[number]), host::xmm0);
        return;
    }
    out_.vmovaps(out_.at(floats.xmm[number]), host::xmm0);
    if (copy.isYmm()) {
        out_.vextractf128(out_.at(floats.ymm_high[number]), host::ymm0, 1);
    } else {
        out_.vxorps(host::xmm0, host::xmm0, host::xmm0);
        out_.vmovaps(out_.at(floats.ymm_high[number]), host::xmm0);
    }
}

}  // namespace tracesim::x86
