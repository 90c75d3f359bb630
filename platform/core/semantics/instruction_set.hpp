#pragma once

#include "platform/core/decode/decoded.hpp"

#include <initializer_list>
#include <vector>

namespace tracesim::x86 {

/// Chooses the handler for one form of a mnemonic, or none if the form is not its business.
using Binder = Handler (*)(Decoded&);

/// Every implemented instruction, by mnemonic.
class InstructionSet {
public:
    static const InstructionSet& instance();

    /// A mnemonic can have several binders: MOVSD is both a string and an SSE instruction.
    void add(ZydisMnemonic mnemonic, Binder binder) { binders_[mnemonic].push_back(binder); }
    void add(std::initializer_list<ZydisMnemonic> mnemonics, Binder binder);
    /// Adds those that `twin` has so far.
    void add_like(ZydisMnemonic mnemonic, ZydisMnemonic twin);

    /// Returns none if the instruction is not implemented. It may rearrange the operands.
    Handler bind(Decoded& decoded) const;

private:
    InstructionSet();

    std::vector<std::vector<Binder>> binders_{ZYDIS_MNEMONIC_MAX_VALUE + 1};
};

/// The binder of a mnemonic that has one form.
template <Handler handler>
Handler always(Decoded& /*decoded*/)
{
    return handler;
}

// One for each file or folder here.
void add_arithmetic(InstructionSet& set);
void add_bit_manipulation(InstructionSet& set);
void add_bit_operations(InstructionSet& set);
void add_control_transfers(InstructionSet& set);
void add_data_movement(InstructionSet& set);
void add_far_transfers(InstructionSet& set);
void add_multiply_and_divide(InstructionSet& set);
void add_privileged(InstructionSet& set);
void add_segments(InstructionSet& set);
void add_shifts(InstructionSet& set);
void add_strings(InstructionSet& set);
void add_system(InstructionSet& set);
void add_vector_and_x87(InstructionSet& set);

}  // namespace tracesim::x86
