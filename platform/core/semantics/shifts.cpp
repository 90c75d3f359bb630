// Shifts and rotates. Each `apply` gets a count that is masked and not zero.

#include "platform/core/semantics/shifts.hpp"

#include "platform/core/semantics/instruction_set.hpp"
#include "platform/core/semantics/operands.hpp"

namespace tracesim::x86 {

namespace {

struct RotateLeftThroughCarry {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        bool carry = flags.carry();
        for (unsigned turn = 0; turn < count; ++turn) {
            const bool out = top_bit(value);
            value = static_cast<T>(value << 1 | T{carry});
            carry = out;
        }
        flags.set_carry_and_overflow(carry, carry != top_bit(value));
        return value;
    }
};

struct RotateRightThroughCarry {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        bool carry = flags.carry();
        for (unsigned turn = 0; turn < count; ++turn) {
            const bool out = (value & 1) != 0;
            value = static_cast<T>(value >> 1 | u64{carry} << (bit_width<T> - 1));
            carry = out;
        }
        flags.set_carry_and_overflow(carry, top_bit(value) != second_bit(value));
        return value;
    }
};

// A 16-bit double shift by more than 16 is undefined, so these need only stay defined C++.

struct DoubleShiftLeft {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags, T filler)
    {
        count = std::min(count, bit_width<T>);
        const auto result =
            static_cast<T>(u64{value} << count | u64{filler} >> (bit_width<T> - count));
        const bool carry = (u64{value} >> (bit_width<T> - count) & 1) != 0;
        return shifted(result, carry, top_bit(result) != top_bit(value), flags);
    }
};

struct DoubleShiftRight {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags, T filler)
    {
        count = std::min(count, bit_width<T>);
        const auto result =
            static_cast<T>(u64{value} >> count | u64{filler} << (bit_width<T> - count));
        const bool carry = (u64{value} >> (count - 1) & 1) != 0;
        return shifted(result, carry, top_bit(result) != top_bit(value), flags);
    }
};

/// A count of zero leaves the flags alone, but still writes: a 32-bit register loses its top half.
template <class Operation, class Target, class Count, class... Filler>
void shift(Cpu& cpu, const Instruction& instruction)
{
    const unsigned count =
        Count::read(cpu, instruction) % (sizeof(typename Target::Value) == 8 ? 64 : 32);
    StatusFlags flags = cpu.registers.flags;
    auto value = Target::read(cpu, instruction);
    if (count != 0) {
        value = Operation::apply(value, count, flags, Filler::read(cpu, instruction)...);
    }
    Target::write(cpu, instruction, value);
    cpu.registers.flags = flags;
}

template <class Operation, class Target, class... Filler>
Handler by_count(const Decoded& decoded)
{
    return decoded.is_immediate(1 + sizeof...(Filler))
               ? &shift<Operation, Target, Immediate<u8>, Filler...>
               : &shift<Operation, Target, Fixed<u8, rcx>, Filler...>;
}

template <class Operation>
Handler bind_shift(Decoded& decoded)
{
    return with_lone_operand(
        decoded, [&]<class Target>(Target) { return by_count<Operation, Target>(decoded); });
}

template <class Operation>
Handler bind_double_shift(Decoded& decoded)
{
    return with_wide_width(decoded.width(0), [&]<class T>(T) {
        return with_operand<T, 0>(decoded, [&]<class Target>(Target) {
            return by_count<Operation, Target, Register<T, 1>>(decoded);
        });
    });
}

}  // namespace

void add_shifts(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_SHL, bind_shift<ShiftLeft>);
    set.add(ZYDIS_MNEMONIC_SHR, bind_shift<ShiftRight>);
    set.add(ZYDIS_MNEMONIC_SAR, bind_shift<ShiftRightSigned>);
    set.add(ZYDIS_MNEMONIC_ROL, bind_shift<RotateLeft>);
    set.add(ZYDIS_MNEMONIC_ROR, bind_shift<RotateRight>);
    set.add(ZYDIS_MNEMONIC_RCL, bind_shift<RotateLeftThroughCarry>);
    set.add(ZYDIS_MNEMONIC_RCR, bind_shift<RotateRightThroughCarry>);
    set.add(ZYDIS_MNEMONIC_SHLD, bind_double_shift<DoubleShiftLeft>);
    set.add(ZYDIS_MNEMONIC_SHRD, bind_double_shift<DoubleShiftRight>);
}

}  // namespace tracesim::x86
