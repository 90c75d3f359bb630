// BMI1, BMI2, LZCNT, ADX and MOVBE.

#include "platform/core/semantics/instruction_set.hpp"
#include "platform/core/semantics/operands.hpp"

namespace tracesim::x86 {

namespace {

// An operation takes the status flags, which it may change, and then its sources in Intel's order.

template <class T>
T with_flags(StatusFlags& flags, T result, bool carry = false)
{
    flags.set_logical(result);
    flags.set_carry(carry);
    return result;
}

template <class T>
T low_bits_of(T value, unsigned count)
{
    return count >= bit_width<T> ? value : value & ((T{1} << count) - 1);
}

constexpr auto and_not = []<class T>(StatusFlags& flags, T inverted, T value) {
    return with_flags<T>(flags, ~inverted & value);
};

constexpr auto extract_field = []<class T>(StatusFlags& flags, T value, T control) {
    const auto start = static_cast<u8>(control);
    const auto length = static_cast<u8>(control >> 8);
    return with_flags<T>(flags, start >= bit_width<T> ? 0 : low_bits_of<T>(value >> start, length));
};

constexpr auto zero_high_bits = []<class T>(StatusFlags& flags, T value, T control) {
    const auto kept = static_cast<u8>(control);
    return with_flags<T>(flags, low_bits_of(value, kept), kept >= bit_width<T>);
};

constexpr auto isolate_lowest = []<class T>(StatusFlags& flags, T value) {
    return with_flags<T>(flags, value & -value, value != 0);
};

constexpr auto mask_up_to_lowest = []<class T>(StatusFlags& flags, T value) {
    return with_flags<T>(flags, value ^ (value - 1), value == 0);
};

constexpr auto reset_lowest = []<class T>(StatusFlags& flags, T value) {
    return with_flags<T>(flags, value & (value - 1), value == 0);
};

constexpr auto trailing_zeros = []<class T>(StatusFlags& flags, T value) {
    return with_flags(flags, static_cast<T>(std::countr_zero(value)), value == 0);
};

constexpr auto leading_zeros = []<class T>(StatusFlags& flags, T value) {
    return with_flags(flags, static_cast<T>(std::countl_zero(value)), value == 0);
};

constexpr auto deposit = []<class T>(StatusFlags& /*flags*/, T value, T mask) {
    T result = 0;
    for (; mask != 0; mask &= mask - 1, value >>= 1) {
        result |= (value & 1U) != 0 ? mask & -mask : 0;
    }
    return result;
};

constexpr auto extract = []<class T>(StatusFlags& /*flags*/, T value, T mask) {
    T result = 0;
    for (T place = 1; mask != 0; mask &= mask - 1, place <<= 1) {
        result |= (value & mask & -mask) != 0 ? place : 0;
    }
    return result;
};

constexpr auto shift_left = []<class T>(StatusFlags& /*flags*/, T value, T count) -> T {
    return value << count % bit_width<T>;
};

constexpr auto shift_right = []<class T>(StatusFlags& /*flags*/, T value, T count) -> T {
    return value >> count % bit_width<T>;
};

constexpr auto shift_right_signed = []<class T>(StatusFlags& /*flags*/, T value, T count) {
    return static_cast<T>(sign_extend(value) >> count % bit_width<T>);
};

constexpr auto rotate_right = []<class T>(StatusFlags& /*flags*/, T value, T count) {
    return std::rotr(value, static_cast<int>(count % bit_width<T>));
};

/// ADCX keeps its carry in CF, and ADOX in OF. Neither touches another flag.
template <bool in_overflow>
constexpr auto add_with_carry = []<class T>(StatusFlags& flags, T left, T right) {
    const bool carry_in = in_overflow ? flags.overflow() : flags.carry();
    const T sum = left + right + carry_in;
    const bool carry_out = carry_in ? sum <= left : sum < left;
    flags.set_carry_and_overflow(in_overflow ? flags.carry() : carry_out,
                                 in_overflow ? carry_out : flags.overflow());
    return sum;
};

template <const auto& operation, class T, class... Sources>
void apply(Cpu& cpu, const Instruction& instruction)
{
    Register<T, 0>::write(cpu, instruction,
                          operation(cpu.registers.flags, Sources::read(cpu, instruction)...));
}

/// Calls `choose` with the form of operand `n`, an r/m of 32 or 64 bits.
template <unsigned n, class Chooser>
Handler with_source(const Decoded& decoded, Chooser choose)
{
    return decoded.width(0) == 64 ? with_operand<u64, n>(decoded, choose)
                                  : with_operand<u32, n>(decoded, choose);
}

template <const auto& operation>
Handler counting(Decoded& decoded)
{
    return with_wide_source(decoded, []<class Source>(Source) {
        return &apply<operation, typename Source::Value, Source>;
    });
}

template <const auto& operation>
Handler unary(Decoded& decoded)
{
    return with_source<1>(decoded, []<class Source>(Source) {
        return &apply<operation, typename Source::Value, Source>;
    });
}

/// Operand `n` is the r/m, and the one before it a register.
template <const auto& operation, unsigned n>
Handler register_then_any(Decoded& decoded)
{
    return with_source<n>(decoded, []<class Source>(Source) {
        using T = typename Source::Value;
        return &apply<operation, T, Register<T, n - 1>, Source>;
    });
}

template <class T>
using ThirdRegister = Register<T, 2>;

template <const auto& operation, template <class> class Control = ThirdRegister>
Handler any_then_control(Decoded& decoded)
{
    return with_source<1>(decoded, []<class Source>(Source) {
        using T = typename Source::Value;
        return &apply<operation, T, Source, Control<T>>;
    });
}

/// MULX. If both targets are one register, it gets the high half.
template <class Source>
void multiply_without_flags(Cpu& cpu, const Instruction& instruction)
{
    using T = typename Source::Value;
    const __uint128_t product =
        __uint128_t{Source::read(cpu, instruction)} * Fixed<T, rdx>::read(cpu, instruction);
    Register<T, 1>::write(cpu, instruction, static_cast<T>(product));
    Register<T, 0>::write(cpu, instruction, static_cast<T>(product >> bit_width<T>));
}

template <class Target, class Source>
void move_swapped(Cpu& cpu, const Instruction& instruction)
{
    using T = typename Source::Value;
    const u64 swapped = __builtin_bswap64(Source::read(cpu, instruction));
    Target::write(cpu, instruction, static_cast<T>(swapped >> (64 - bit_width<T>)));
}

}  // namespace

void add_bit_manipulation(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_TZCNT, counting<trailing_zeros>);
    set.add(ZYDIS_MNEMONIC_LZCNT, counting<leading_zeros>);
    set.add(ZYDIS_MNEMONIC_BLSI, unary<isolate_lowest>);
    set.add(ZYDIS_MNEMONIC_BLSMSK, unary<mask_up_to_lowest>);
    set.add(ZYDIS_MNEMONIC_BLSR, unary<reset_lowest>);
    set.add(ZYDIS_MNEMONIC_ANDN, register_then_any<and_not, 2>);
    set.add(ZYDIS_MNEMONIC_PDEP, register_then_any<deposit, 2>);
    set.add(ZYDIS_MNEMONIC_PEXT, register_then_any<extract, 2>);
    set.add(ZYDIS_MNEMONIC_ADCX, register_then_any<add_with_carry<false>, 1>);
    set.add(ZYDIS_MNEMONIC_ADOX, register_then_any<add_with_carry<true>, 1>);
    set.add(ZYDIS_MNEMONIC_BEXTR, any_then_control<extract_field>);
    set.add(ZYDIS_MNEMONIC_BZHI, any_then_control<zero_high_bits>);
    set.add(ZYDIS_MNEMONIC_SHLX, any_then_control<shift_left>);
    set.add(ZYDIS_MNEMONIC_SHRX, any_then_control<shift_right>);
    set.add(ZYDIS_MNEMONIC_SARX, any_then_control<shift_right_signed>);
    set.add(ZYDIS_MNEMONIC_RORX, any_then_control<rotate_right, Immediate>);
    set.add(ZYDIS_MNEMONIC_MULX, [](Decoded& decoded) {
        return with_source<2>(decoded,
                              []<class Source>(Source) { return &multiply_without_flags<Source>; });
    });
    set.add(ZYDIS_MNEMONIC_MOVBE, [](Decoded& decoded) {
        return with_wide_width(decoded.width(0), [&]<class T>(T) {
            return decoded.is_memory(0) ? &move_swapped<Memory<T>, Register<T, 1>>
                                        : &move_swapped<Register<T, 0>, Memory<T>>;
        });
    });
}

}  // namespace tracesim::x86
