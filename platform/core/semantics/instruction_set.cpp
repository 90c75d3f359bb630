#include "platform/core/semantics/instruction_set.hpp"

#include "platform/core/semantics/vector/encoding.hpp"

namespace tracesim::x86 {

InstructionSet::InstructionSet()
{
    add_privileged(*this);  // First, since it takes some forms of MOV.
    add_arithmetic(*this);
    add_bit_manipulation(*this);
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

void InstructionSet::add_like(ZydisMnemonic mnemonic, ZydisMnemonic twin)
{
    for (const Binder binder : binders_[twin]) {
        add(mnemonic, binder);
    }
}

Handler InstructionSet::bind(Decoded& decoded) const
{
    unify_encodings(decoded);
    for (const Binder binder : binders_[decoded.zydis.mnemonic]) {
        if (const Handler handler = binder(decoded)) {
            return handler;
        }
    }
    return nullptr;
}

}  // namespace tracesim::x86
