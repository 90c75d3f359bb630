#pragma once

#include "platform/core/instruction/instruction.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace tracesim::x86 {

/// An instruction as Zydis describes it, while its handler is being chosen. Operands are numbered
/// in Intel order, the visible ones first.
struct Decoded {
    ZydisDecodedInstruction zydis{};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    /// Its operand fields are filled in already. A binder may change `immediate` and `detail`.
    Instruction instruction;
    /// Set for branches. A binder sets it if its handler writes RIP for another reason.
    bool ends_block = false;

    unsigned operand_count() const { return zydis.operand_count_visible; }
    unsigned width(unsigned n) const { return operands[n].size; }
    bool is_memory(unsigned n) const { return operands[n].type == ZYDIS_OPERAND_TYPE_MEMORY; }
    bool is_immediate(unsigned n) const { return operands[n].type == ZYDIS_OPERAND_TYPE_IMMEDIATE; }
    bool has(ZydisInstructionAttributes any) const { return (zydis.attributes & any) != 0; }

    bool is_one_of(std::initializer_list<ZydisMnemonic> mnemonics) const
    {
        return std::ranges::count(mnemonics, zydis.mnemonic) != 0;
    }

    bool is_32_bit_code() const { return zydis.machine_mode != ZYDIS_MACHINE_MODE_LONG_64; }

    bool is_vex() const { return zydis.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX; }

    bool is_locked() const
    {
        return has(ZYDIS_ATTRIB_HAS_LOCK) ||
               (zydis.mnemonic == ZYDIS_MNEMONIC_XCHG && is_memory(0));
    }

    ZydisRegisterClass register_class(unsigned n) const
    {
        const bool is_register = operands[n].type == ZYDIS_OPERAND_TYPE_REGISTER;
        return is_register ? ZydisRegisterGetClass(operands[n].reg.value) : ZYDIS_REGCLASS_INVALID;
    }

    /// Whether every visible register operand is a general register.
    bool has_only_general_operands() const
    {
        for (unsigned n = 0; n < operand_count(); ++n) {
            const ZydisRegisterClass kind = register_class(n);
            if (operands[n].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                (kind < ZYDIS_REGCLASS_GPR8 || kind > ZYDIS_REGCLASS_GPR64)) {
                return false;
            }
        }
        return true;
    }

    /// Whether one of the first two operands is such a register.
    bool uses(ZydisRegisterClass kind) const
    {
        return register_class(0) == kind || register_class(1) == kind;
    }

    bool uses_vector_registers() const
    {
        return uses(ZYDIS_REGCLASS_XMM) || uses(ZYDIS_REGCLASS_YMM) || uses(ZYDIS_REGCLASS_MMX);
    }

    /// Whether an operand, or the index register of a gather, is 256 bits wide.
    bool has_256_bits() const
    {
        return uses(ZYDIS_REGCLASS_YMM) ||
               (is_memory(1) && (width(1) == 256 || ZydisRegisterGetClass(operands[1].mem.index) ==
                                                        ZYDIS_REGCLASS_YMM));
    }
};

}  // namespace tracesim::x86
