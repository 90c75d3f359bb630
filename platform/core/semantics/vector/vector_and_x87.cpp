#include "platform/core/semantics/vector/forms.hpp"

#include <algorithm>
#include <map>
#include <string_view>

namespace tracesim::x86 {

namespace {

/// VADDPS gets the binders of ADDPS, and so on.
void add_vex_twins(InstructionSet& set)
{
    std::map<std::string_view, ZydisMnemonic> by_name;
    for (unsigned number = 0; number <= ZYDIS_MNEMONIC_MAX_VALUE; ++number) {
        const auto mnemonic = static_cast<ZydisMnemonic>(number);
        by_name.emplace(ZydisMnemonicGetString(mnemonic), mnemonic);
    }
    for (const auto& [name, mnemonic] : by_name) {
        if (name.starts_with('v') && by_name.contains(name.substr(1))) {
            set.add_like(mnemonic, by_name.at(name.substr(1)));
        }
    }
}

/// Which operand is the first source, if it is not the target.
std::optional<unsigned> third_operand(const Decoded& decoded)
{
    for (unsigned n = 0; n < decoded.operand_count(); ++n) {
        if (decoded.operands[n].encoding == ZYDIS_OPERAND_ENCODING_NDSNDD) {
            return std::max(n, 1U);  // A shift by an immediate has its target in VEX.vvvv.
        }
    }
    return std::nullopt;
}

}  // namespace

void unify_encodings(Decoded& decoded)
{
    if (!decoded.uses_vector_registers()) {
        return;
    }
    Instruction& instruction = decoded.instruction;
    Encoding encoding{};
    encoding.is_vex = decoded.is_vex();
    encoding.is_wide = decoded.has_256_bits();
    encoding.is_aligned = !encoding.is_vex;

    if (const std::optional<unsigned> third = third_operand(decoded)) {
        if (*third == 1) {
            std::swap(instruction.operand[1], instruction.operand[first_source]);
        }
        std::shift_left(decoded.operands.begin() + *third, decoded.operands.end(), 1);
        --decoded.zydis.operand_count;
        --decoded.zydis.operand_count_visible;
    } else {
        instruction.operand[first_source] = instruction.operand[0];
    }

    encoding.stores = decoded.is_memory(0);
    encoding.loads = decoded.is_memory(1);
    encoding.size_shift = std::countr_zero(decoded.width(encoding.stores ? 0 : 1) / 8) & 7;
    instruction.detail = std::bit_cast<u8>(encoding);
}

void add_vector_and_x87(InstructionSet& set)
{
    add_vector_moves(set);
    add_vector_integers(set);
    add_vector_shuffles(set);
    add_vector_text(set);
    add_across_lanes(set);
    add_masked_accesses(set);
    add_cryptography(set);
    add_float_arithmetic(set);
    add_float_comparisons(set);
    add_float_conversions(set);
    add_float_control(set);
    add_x87_arithmetic(set);
    add_vex_twins(set);
}

}  // namespace tracesim::x86
