// Operations that pick elements by a control byte. SIMDe needs that byte at compile time.

#include "platform/core/semantics/vector/forms.hpp"

#include <cstdlib>
#include <simde/x86/sse2.h>

namespace tracesim::x86 {
namespace {

/// Field `n` of a control byte that has four.
unsigned field(u8 control, unsigned n)
{
    return control >> (2 * n) & 3U;
}

Packed shuffle_singles(Packed target, Packed source, u8 control)
{
    const Elements<u32> first = elements<u32>(target);
    const Elements<u32> second = elements<u32>(source);
    return pack<u32>({first[field(control, 0)], first[field(control, 1)], second[field(control, 2)],
                      second[field(control, 3)]});
}

Packed shuffle_doubles(Packed target, Packed source, u8 control)
{
    return Packed{target[control & 1U], source[control >> 1 & 1U]};
}

Packed shuffle_doublewords(Packed source, u8 control)
{
    return shuffle_singles(source, source, control);
}

template <unsigned half>
Packed shuffle_words(Packed source, u8 control)
{
    const auto words = static_cast<u64>(source[half]);
    u64 result = 0;
    for (unsigned n = 0; n < 4; ++n) {
        result |= u64{static_cast<u16>(words >> (16 * field(control, n)))} << (16 * n);
    }
    source[half] = static_cast<long long>(result);
    return source;
}

/// Copies the even or the odd element of each pair over the other.
template <class T, unsigned which>
Packed duplicate(Packed source)
{
    Elements<T> result = elements<T>(source);
    for (unsigned n = 0; n < result.size(); n += 2) {
        result[n + 1 - which] = result[n + which];
    }
    return pack(result);
}

// SSE2 shifts a whole register only by a constant, so these shift its halves, and add the bits
// that cross between them. A half that is shifted by 64 or more, or by less than 0, becomes zero.

Packed halves_right(Packed value, int bits)
{
    return simde_mm_srl_epi64(value, zero_extended(bits));
}

Packed halves_left(Packed value, int bits)
{
    return simde_mm_sll_epi64(value, zero_extended(bits));
}

Packed shift_bytes_right(Packed source, u8 count)
{
    const int bits = 8 * count;
    const Packed upper = simde_mm_unpackhi_epi64(source, Packed{});
    return halves_right(source, bits) | halves_left(upper, 64 - bits) |
           halves_right(upper, bits - 64);
}

Packed shift_bytes_left(Packed source, u8 count)
{
    const int bits = 8 * count;
    const Packed lower = simde_mm_unpacklo_epi64(Packed{}, source);
    return halves_left(source, bits) | halves_right(lower, 64 - bits) |
           halves_left(lower, bits - 64);
}

/// The 16 bytes from `offset` on, of `lower` followed by `upper` and then zeros.
Packed align_bytes(Packed upper, Packed lower, u8 offset)
{
    constexpr u8 size = sizeof(Packed);
    return offset < size ? shift_bytes_right(lower, offset) | shift_bytes_left(upper, size - offset)
                         : shift_bytes_right(upper, offset - size);
}

Packed align_mmx_bytes(Packed upper, Packed lower, u8 offset)
{
    return shift_bytes_right(Packed{lower[0], upper[0]}, offset);
}

template <class T>
Packed blend(Packed target, Packed source, u8 control)
{
    Elements<T> result = elements<T>(target);
    for (unsigned n = 0; n < result.size(); ++n) {
        if ((control >> n & 1U) != 0) {
            result[n] = elements<T>(source)[n];
        }
    }
    return pack(result);
}

/// The signs of the elements of a third source choose. `immediate` is its register.
template <class T>
void blend_by_signs(Cpu& cpu, const Instruction& instruction)
{
    const WideElements<T> source = elements<T>(read_source(cpu, instruction));
    const WideElements<T> signs =
        elements<T>(read_lanes(cpu, instruction, control_byte(instruction)));
    WideElements<T> result = elements<T>(read_first(cpu, instruction));
    for (unsigned n = 0; n < result.size(); ++n) {
        result[n] = signs[n] < 0 ? source[n] : result[n];
    }
    write_target(cpu, instruction, pack_lanes<T>(result));
}

/// Without VEX it is XMM0.
template <class T>
Handler variable_blend(Decoded& decoded)
{
    decoded.instruction.immediate =
        decoded.is_vex() ? static_cast<u8>(ZydisRegisterGetId(decoded.operands[2].reg.value)) : 0;
    return &blend_by_signs<T>;
}

template <auto operation>
void shift_bytes(Cpu& cpu, const Instruction& instruction)
{
    write_target(cpu, instruction,
                 by_lane<operation>({}, read_first(cpu, instruction), control_byte(instruction)));
}

Packed permute_doubles(Packed source, u8 control)
{
    return shuffle_doubles(source, source, control);
}

/// Each element of the source picks one of the target. For doubles, its bit 1 does.
template <class T>
Packed permute_by_elements(Packed target, Packed source)
{
    Elements<T> result = elements<T>(source);
    for (T& element : result) {
        element = elements<T>(
            target)[(sizeof(T) == sizeof(u64) ? element >> 1 : element) % result.size()];
    }
    return pack(result);
}

/// VPERMILPS and VPERMILPD.
template <class T, Binder by_immediate>
Handler permute_within_lanes(Decoded& decoded)
{
    return decoded.is_immediate(2) ? by_immediate(decoded)
                                   : &apply_to_lanes<by_lane<permute_by_elements<T>>>;
}

/// MOVDDUP's 128-bit forms load only what they need.
Handler duplicate_doubles(Decoded& decoded)
{
    return is_wide(decoded) ? &apply_to_lanes<by_lane<duplicate<u64, 0>>>
                            : xmm_form<duplicate<u64, 0>, LowMemory<u64>>(decoded);
}

/// MPSADBW: one block of the source against eight overlapping blocks of the target.
Packed sliding_differences(Packed target, Packed source, u8 control)
{
    constexpr unsigned block = 4;
    const Elements<u8> sliding = elements<u8>(target);
    const Elements<u8> fixed = elements<u8>(source);
    const unsigned sliding_start = block * (control >> 2 & 1U);
    const unsigned fixed_start = block * field(control, 0);
    Elements<u16> sums{};
    for (unsigned n = 0; n < sums.size(); ++n) {
        for (unsigned byte = 0; byte < block; ++byte) {
            const int difference = sliding[sliding_start + n + byte] - fixed[fixed_start + byte];
            sums[n] += static_cast<u16>(std::abs(difference));
        }
    }
    return pack(sums);
}

}  // namespace

void add_vector_shuffles(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_SHUFPS, xmm_or_ymm<shuffle_singles>);
    set.add(ZYDIS_MNEMONIC_SHUFPD, xmm_or_ymm<shuffle_doubles, 2>);
    set.add(ZYDIS_MNEMONIC_PSHUFD, xmm_or_ymm<shuffle_doublewords>);
    set.add(ZYDIS_MNEMONIC_PSHUFW, mm_form<shuffle_words<0>>);
    set.add(ZYDIS_MNEMONIC_PSHUFLW, xmm_or_ymm<shuffle_words<0>>);
    set.add(ZYDIS_MNEMONIC_PSHUFHW, xmm_or_ymm<shuffle_words<1>>);
    set.add(ZYDIS_MNEMONIC_VPERMILPS, permute_within_lanes<u32, xmm_or_ymm<shuffle_doublewords>>);
    set.add(ZYDIS_MNEMONIC_VPERMILPD, permute_within_lanes<u64, xmm_or_ymm<permute_doubles, 2>>);
    set.add(ZYDIS_MNEMONIC_MOVSLDUP, xmm_or_ymm<duplicate<u32, 0>>);
    set.add(ZYDIS_MNEMONIC_MOVSHDUP, xmm_or_ymm<duplicate<u32, 1>>);
    set.add(ZYDIS_MNEMONIC_MOVDDUP, duplicate_doubles);
    set.add(ZYDIS_MNEMONIC_PALIGNR, xmm_or_ymm<align_bytes>);
    set.add(ZYDIS_MNEMONIC_PALIGNR, mm_form<align_mmx_bytes>);
    set.add(ZYDIS_MNEMONIC_PSRLDQ, always<shift_bytes<shift_bytes_right>>);
    set.add(ZYDIS_MNEMONIC_PSLLDQ, always<shift_bytes<shift_bytes_left>>);
    set.add(ZYDIS_MNEMONIC_PBLENDW, xmm_or_ymm<blend<u16>>);
    set.add({ZYDIS_MNEMONIC_BLENDPS, ZYDIS_MNEMONIC_VPBLENDD}, xmm_or_ymm<blend<u32>, 4>);
    set.add(ZYDIS_MNEMONIC_BLENDPD, xmm_or_ymm<blend<u64>, 2>);
    set.add(ZYDIS_MNEMONIC_PBLENDVB, variable_blend<i8>);
    set.add(ZYDIS_MNEMONIC_BLENDVPS, variable_blend<i32>);
    set.add(ZYDIS_MNEMONIC_BLENDVPD, variable_blend<i64>);
    set.add(ZYDIS_MNEMONIC_MPSADBW, xmm_or_ymm<sliding_differences, 3>);
}

}  // namespace tracesim::x86
