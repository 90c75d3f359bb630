// SSE4.2's string comparisons, in the steps of SDM volume 2, section 4.1, and its CRC32.

#include "platform/core/semantics/vector/forms.hpp"

#include <algorithm>
#include <simde/x86/sse2.h>

namespace tracesim::x86 {
namespace {

enum class Aggregation : u8 { equal_any, ranges, equal_each, equal_ordered };
enum class Lengths : u8 { implicit, in_eax_and_edx, in_rax_and_rdx };
enum class Output : u8 { index, mask };

namespace control_bits {
constexpr u8 words = 1U << 0;
constexpr u8 is_signed = 1U << 1;
constexpr unsigned aggregation_shift = 2;
constexpr u8 negate = 1U << 4;
constexpr u8 negate_only_valid = 1U << 5;
constexpr u8 last_index_or_wide_mask = 1U << 6;
}  // namespace control_bits

/// Instruction::immediate has the Lengths above the control byte.
constexpr unsigned lengths_shift = 8;

constexpr u32 first_bits(unsigned count)
{
    return (1U << count) - 1;
}

/// An operand of characters of type T. Comparisons give one bit for each character.
template <class T>
struct Text {
    using Characters [[gnu::vector_size(16)]] = T;
    static constexpr unsigned capacity = element_count<T>;

    Characters characters;
    unsigned length = capacity;

    explicit Text(Packed value) : characters(std::bit_cast<Characters>(value)) {}

    u32 valid() const { return first_bits(length); }

    static u32 bits(auto comparison)
    {
        const auto mask = std::bit_cast<Packed>(comparison);
        return simde_mm_movemask_epi8(sizeof(T) == 1 ? mask : simde_mm_packs_epi16(mask, Packed{}));
    }

    void end_at_null() { length = std::countr_zero(bits(characters == 0) | 1U << capacity); }

    void end_at(i64 signed_length)
    {
        const u64 magnitude = signed_length < 0 ? -static_cast<u64>(signed_length) : signed_length;
        length = static_cast<unsigned>(std::min<u64>(magnitude, capacity));
    }
};

/// The SDM's IntRes1.
template <class T>
u32 aggregate(Aggregation aggregation, const Text<T>& pattern, const Text<T>& text)
{
    constexpr unsigned capacity = Text<T>::capacity;
    u32 found = 0;
    switch (aggregation) {
    case Aggregation::equal_any:
        for (unsigned n = 0; n < pattern.length; ++n) {
            found |= Text<T>::bits(text.characters == pattern.characters[n]);
        }
        return found & text.valid();
    case Aggregation::ranges:
        for (unsigned n = 0; n + 1 < pattern.length; n += 2) {
            found |= Text<T>::bits((text.characters >= pattern.characters[n]) &
                                   (text.characters <= pattern.characters[n + 1]));
        }
        return found & text.valid();
    case Aggregation::equal_each:
        found = Text<T>::bits(text.characters == pattern.characters);
        return (found & pattern.valid() & text.valid()) |
               (first_bits(capacity) & ~pattern.valid() & ~text.valid());
    default:
        found = first_bits(capacity);
        for (unsigned n = 0; n < pattern.length; ++n) {
            const u32 equal = Text<T>::bits(text.characters == pattern.characters[n]);
            // A match may run off the end of the register.
            found &= ((equal & text.valid()) | ~first_bits(capacity)) >> n;
        }
        return found;
    }
}

template <class T>
Packed widen_mask(u32 bits)
{
    Elements<T> mask;
    for (unsigned n = 0; n < mask.size(); ++n) {
        mask[n] = static_cast<T>(-(bits >> n & 1U));
    }
    return pack(mask);
}

template <class T, Output output>
void write_result(Cpu& cpu, const Instruction& instruction, u32 found, bool alternative)
{
    if constexpr (output == Output::mask) {
        write_xmm(cpu, instruction, 0, alternative ? widen_mask<T>(found) : zero_extended(found));
    } else if (found == 0) {
        cpu.registers[rcx] = element_count<T>;
    } else {
        cpu.registers[rcx] = alternative ? std::bit_width(found) - 1 : std::countr_zero(found);
    }
}

template <class T, Output output, class Source>
void compare_text(Cpu& cpu, const Instruction& instruction)
{
    constexpr unsigned capacity = Text<T>::capacity;
    Registers& registers = cpu.registers;
    Text<T> text(Source::read(cpu, instruction));
    Text<T> pattern(XmmRegister<0>::read(cpu, instruction));
    const auto lengths = static_cast<Lengths>(instruction.immediate >> lengths_shift);
    if (lengths == Lengths::implicit) {
        pattern.end_at_null();
        text.end_at_null();
    } else {
        const bool wide = lengths == Lengths::in_rax_and_rdx;
        pattern.end_at(wide ? static_cast<i64>(registers[rax]) : static_cast<i32>(registers[rax]));
        text.end_at(wide ? static_cast<i64>(registers[rdx]) : static_cast<i32>(registers[rdx]));
    }

    const u64 control = instruction.immediate;
    const auto aggregation =
        static_cast<Aggregation>(control >> control_bits::aggregation_shift & 3U);
    u32 found = aggregate(aggregation, pattern, text);
    if ((control & control_bits::negate) != 0) {
        const bool only_valid = (control & control_bits::negate_only_valid) != 0;
        found ^= only_valid ? text.valid() : first_bits(capacity);
    }

    write_result<T, output>(cpu, instruction, found,
                            (control & control_bits::last_index_or_wide_mask) != 0);
    registers.flags = StatusFlags::from_bits((found != 0 ? rflags::carry : 0) |
                                             (text.length < capacity ? rflags::zero : 0) |
                                             (pattern.length < capacity ? rflags::sign : 0) |
                                             ((found & 1U) != 0 ? rflags::overflow : 0));
}

template <Output output, bool explicit_lengths>
Handler text_comparison(Decoded& decoded)
{
    const bool has_w = (decoded.is_vex() ? decoded.zydis.raw.vex.W : decoded.zydis.raw.rex.W) != 0;
    const Lengths registers =
        has_w && !decoded.is_32_bit_code() ? Lengths::in_rax_and_rdx : Lengths::in_eax_and_edx;
    decoded.instruction.immediate =
        static_cast<u64>(explicit_lengths ? registers : Lengths::implicit) << lengths_shift |
        control_byte(decoded.instruction);
    const auto choose = [&]<class T>(T) {
        return decoded.is_memory(1) ? &compare_text<T, output, UnalignedMemory>
                                    : &compare_text<T, output, XmmRegister<1>>;
    };
    const bool is_signed = (decoded.instruction.immediate & control_bits::is_signed) != 0;
    if ((decoded.instruction.immediate & control_bits::words) != 0) {
        return is_signed ? choose(i16{}) : choose(u16{});
    }
    return is_signed ? choose(i8{}) : choose(u8{});
}

/// SIMDe goes bit by bit, and Boost.CRC reflects the remainder on each use.
constexpr std::array<u32, 256> crc_of_byte = [] {
    constexpr u32 reflected_polynomial = 0x82f63b78;
    std::array<u32, 256> table{};
    for (u32 byte = 0; byte < table.size(); ++byte) {
        u32 remainder = byte;
        for (unsigned bit = 0; bit < 8; ++bit) {
            remainder = remainder >> 1 ^ ((remainder & 1U) != 0 ? reflected_polynomial : 0);
        }
        table[byte] = remainder;
    }
    return table;
}();

template <class Source>
void accumulate_crc(Cpu& cpu, const Instruction& instruction)
{
    const auto data = Source::read(cpu, instruction);
    u32 crc = Register<u32, 0>::read(cpu, instruction);
    for (unsigned byte = 0; byte < sizeof(data); ++byte) {
        crc = crc >> 8 ^ crc_of_byte[static_cast<u8>(crc ^ data >> (8 * byte))];
    }
    Register<u32, 0>::write(cpu, instruction, crc);
}

Handler crc32(Decoded& decoded)
{
    return with_width(decoded.width(1), [&]<class T>(T) {
        return with_operand<T, 1>(decoded,
                                  []<class Source>(Source) { return &accumulate_crc<Source>; });
    });
}

}  // namespace

void add_vector_text(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_PCMPISTRI, text_comparison<Output::index, false>);
    set.add(ZYDIS_MNEMONIC_PCMPISTRM, text_comparison<Output::mask, false>);
    set.add(ZYDIS_MNEMONIC_PCMPESTRI, text_comparison<Output::index, true>);
    set.add(ZYDIS_MNEMONIC_PCMPESTRM, text_comparison<Output::mask, true>);
    set.add(ZYDIS_MNEMONIC_CRC32, crc32);
}

}  // namespace tracesim::x86
