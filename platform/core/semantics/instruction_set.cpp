#include "platform/core/semantics/instruction_set.hpp"

#include "platform/core/state/cpu.hpp"

namespace tracesim::x86 {

namespace {

/// One that has no handler still faults outside ring 0.
[[noreturn]] void privileged(Cpu& cpu, const Instruction& /*instruction*/)
{
    require_ring_0(cpu);
    throw Unimplemented{};
}

}  // namespace

InstructionSet::InstructionSet()
{
    add_privileged(*this);  // First, since it takes some forms of MOV.
    add_arithmetic(*this);
    add_bit_operations(*this);
    add_control_transfers(*this);
    add_data_movement(*this);
    add_far_transfers(*this);
    add_multiply_and_divide(*this);
    add_segments(*this);
    add_shifts(*this);
    add_strings(*this);
    add_system(*this);
    add_vector_and_x87(*this);
}

const InstructionSet& InstructionSet::instance()
{
    static const InstructionSet set;
    return set;
}

void InstructionSet::add(std::initializer_list<ZydisMnemonic> mnemonics, Binder binder)
{
    for (const ZydisMnemonic mnemonic : mnemonics) {
        add(mnemonic, binder);
    }
}

Handler InstructionSet::bind(Decoded& decoded) const
{
    for (const Binder binder : binders_[decoded.zydis.mnemonic]) {
        if (const Handler handler = binder(decoded)) {
            return handler;
        }
    }
    const bool faults = decoded.has(ZYDIS_ATTRIB_IS_PRIVILEGED) ||
                        decoded.zydis.mnemonic == ZYDIS_MNEMONIC_SYSENTER;
    return faults ? &privileged : nullptr;
}

}  // namespace tracesim::x86
