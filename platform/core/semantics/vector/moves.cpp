// Moves of whole vectors and of single elements between registers and memory.

#include "platform/core/semantics/vector/forms.hpp"

#include <algorithm>

namespace tracesim::x86 {
namespace {

Packed whole(Packed source)
{
    return source;
}

Packed high_half(Packed source)
{
    return Packed{source[1], 0};
}

Packed low_to_high(Packed target, Packed source)
{
    return Packed{target[0], source[0]};
}

Packed high_to_low(Packed target, Packed source)
{
    return Packed{source[1], target[1]};
}

template <class T, unsigned count = element_count<T>>
Packed extract(Packed source, u8 position)
{
    return zero_extended(elements<T>(source)[position % count]);
}

template <class T, unsigned count = element_count<T>>
Packed insert(Packed target, Packed source, u8 position)
{
    Elements<T> result = elements<T>(target);
    result[position % count] = low<T>(source);
    return pack(result);
}

/// INSERTPS. A memory source is one element, so there is none to select.
template <bool selects>
Packed insert_single(Packed target, Packed source, u8 control)
{
    Elements<u32> result = elements<u32>(target);
    result[control >> 4 & 3U] = elements<u32>(source)[selects ? control >> 6 : 0];
    for (unsigned n = 0; n < result.size(); ++n) {
        if ((control >> n & 1U) != 0) {
            result[n] = 0;
        }
    }
    return pack(result);
}

template <class From, class To>
Packed extend(Packed source)
{
    Elements<To> result;
    std::copy_n(elements<From>(source).begin(), result.size(), result.begin());
    return pack(result);
}

template <class From, class To, class Part>
Lanes extend_to_lanes(const Lanes& source)
{
    return by_lane<extend<From, To>>({}, spread<Part>(source), 0);
}

/// A Part of the source fills one lane.
template <class From, class To, class Part>
Handler extension(Decoded& decoded)
{
    return is_wide(decoded) ? &apply_to_lanes<extend_to_lanes<From, To, Part>>
                            : xmm_form<extend<From, To>, LowMemory<Part>>(decoded);
}

/// These demand alignment, or do not, in every encoding.
template <bool is_aligned>
Handler move_whole(Decoded& decoded)
{
    Encoding encoding = encoding_of(decoded.instruction);
    encoding.is_aligned = is_aligned;
    decoded.instruction.detail = std::bit_cast<u8>(encoding);
    return encoding.stores && !encoding.is_wide ? &apply<whole, WholeMemory, XmmRegister<1>>
                                                : xmm_or_ymm<whole>(decoded);
}

/// MOVSS and MOVSD: a load clears the rest of the register, and a copy keeps it.
template <class T>
Handler move_scalar(Decoded& decoded)
{
    if (is_xmm(decoded, 0)) {
        return decoded.is_memory(1) ? &apply<whole, XmmRegister<0>, LowMemory<T>>
                                    : &apply<merge_low<T>, XmmRegister<0>, XmmRegister<1>>;
    }
    return is_xmm(decoded, 1) ? &apply<whole, LowMemory<T>, XmmRegister<1>> : nullptr;
}

template <auto load, auto store>
Handler move_half(Decoded& decoded)
{
    return decoded.is_memory(0) ? &apply<store, LowMemory<u64>, XmmRegister<1>>
                                : xmm_form<load, LowMemory<u64>>(decoded);
}

/// Calls `choose` with the form of operand `n`, whichever kind of register or memory it is.
template <class T, unsigned n, class Chooser>
Handler with_any_operand(const Decoded& decoded, Chooser choose)
{
    if (is_xmm(decoded, n)) {
        return choose(XmmRegister<n>{});
    }
    if (is_mm(decoded, n)) {
        return choose(MmRegister<n>{});
    }
    return with_operand<T, n>(decoded, [&]<class Form>(Form) { return choose(Low<Form>{}); });
}

template <class T>
Handler move_integer(Decoded& decoded)
{
    const bool mmx = is_mm(decoded, 0) || is_mm(decoded, 1);
    return with_any_operand<T, 0>(decoded, [&]<class Target>(Target) {
        return with_any_operand<T, 1>(decoded, [&]<class Source>(Source) {
            constexpr Handler move = &apply<low_element<T>, Target, Source>;
            return mmx ? &as_mmx<move> : move;
        });
    });
}

Handler move_doubleword_or_quadword(Decoded& decoded)
{
    const bool narrow = decoded.width(0) == 32 || decoded.width(1) == 32;
    return narrow ? move_integer<u32>(decoded) : move_integer<u64>(decoded);
}

template <class T>
Handler extract_element(Decoded& decoded)
{
    if (is_mm(decoded, 1)) {
        return &as_mmx<apply<extract<u16, 4>, Low<Register<u64, 0>>, MmRegister<1>>>;
    }
    return decoded.is_memory(0) ? &apply<extract<T>, LowMemory<T>, XmmRegister<1>>
                                : &apply<extract<T>, Low<Register<u64, 0>>, XmmRegister<1>>;
}

template <class T>
Handler insert_element(Decoded& decoded)
{
    return with_operand<T, 1>(decoded, [&]<class Source>(Source) {
        return is_mm(decoded, 0) ? &as_mmx<apply<insert<T, 4>, MmRegister<0>, Low<Source>>>
                                 : &apply<insert<T>, XmmRegister<0>, Low<Source>>;
    });
}

void add_extensions(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_PMOVSXBW, extension<i8, i16, u64>);
    set.add(ZYDIS_MNEMONIC_PMOVSXBD, extension<i8, i32, u32>);
    set.add(ZYDIS_MNEMONIC_PMOVSXBQ, extension<i8, i64, u16>);
    set.add(ZYDIS_MNEMONIC_PMOVSXWD, extension<i16, i32, u64>);
    set.add(ZYDIS_MNEMONIC_PMOVSXWQ, extension<i16, i64, u32>);
    set.add(ZYDIS_MNEMONIC_PMOVSXDQ, extension<i32, i64, u64>);
    set.add(ZYDIS_MNEMONIC_PMOVZXBW, extension<u8, u16, u64>);
    set.add(ZYDIS_MNEMONIC_PMOVZXBD, extension<u8, u32, u32>);
    set.add(ZYDIS_MNEMONIC_PMOVZXBQ, extension<u8, u64, u16>);
    set.add(ZYDIS_MNEMONIC_PMOVZXWD, extension<u16, u32, u64>);
    set.add(ZYDIS_MNEMONIC_PMOVZXWQ, extension<u16, u64, u32>);
    set.add(ZYDIS_MNEMONIC_PMOVZXDQ, extension<u32, u64, u64>);
}

void add_element_moves(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_PEXTRB, extract_element<u8>);
    set.add(ZYDIS_MNEMONIC_PEXTRW, extract_element<u16>);
    set.add({ZYDIS_MNEMONIC_PEXTRD, ZYDIS_MNEMONIC_EXTRACTPS}, extract_element<u32>);
    set.add(ZYDIS_MNEMONIC_PEXTRQ, extract_element<u64>);
    set.add(ZYDIS_MNEMONIC_PINSRB, insert_element<u8>);
    set.add(ZYDIS_MNEMONIC_PINSRW, insert_element<u16>);
    set.add(ZYDIS_MNEMONIC_PINSRD, insert_element<u32>);
    set.add(ZYDIS_MNEMONIC_PINSRQ, insert_element<u64>);
    set.add(ZYDIS_MNEMONIC_INSERTPS, [](Decoded& decoded) {
        return decoded.is_memory(1) ? &apply<insert_single<false>, XmmRegister<0>, LowMemory<u32>>
                                    : &apply<insert_single<true>, XmmRegister<0>, XmmRegister<1>>;
    });
}

}  // namespace

void add_vector_moves(InstructionSet& set)
{
    set.add({ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_MOVAPD, ZYDIS_MNEMONIC_MOVDQA,
             ZYDIS_MNEMONIC_MOVNTPS, ZYDIS_MNEMONIC_MOVNTPD, ZYDIS_MNEMONIC_MOVNTDQ,
             ZYDIS_MNEMONIC_MOVNTDQA},
            move_whole<true>);
    set.add(
        {ZYDIS_MNEMONIC_MOVUPS, ZYDIS_MNEMONIC_MOVUPD, ZYDIS_MNEMONIC_MOVDQU, ZYDIS_MNEMONIC_LDDQU},
        move_whole<false>);
    set.add(ZYDIS_MNEMONIC_MOVSS, move_scalar<u32>);
    set.add(ZYDIS_MNEMONIC_MOVSD, move_scalar<u64>);
    set.add({ZYDIS_MNEMONIC_MOVLPS, ZYDIS_MNEMONIC_MOVLPD}, move_half<merge_low<u64>, whole>);
    set.add({ZYDIS_MNEMONIC_MOVHPS, ZYDIS_MNEMONIC_MOVHPD, ZYDIS_MNEMONIC_MOVLHPS},
            move_half<low_to_high, high_half>);
    set.add(ZYDIS_MNEMONIC_MOVHLPS, always<apply<high_to_low, XmmRegister<0>, XmmRegister<1>>>);
    set.add({ZYDIS_MNEMONIC_MOVD, ZYDIS_MNEMONIC_MOVQ, ZYDIS_MNEMONIC_MOVNTI, ZYDIS_MNEMONIC_MOVNTQ,
             ZYDIS_MNEMONIC_MOVQ2DQ, ZYDIS_MNEMONIC_MOVDQ2Q},
            move_doubleword_or_quadword);
    add_extensions(set);
    add_element_moves(set);
}

}  // namespace tracesim::x86
