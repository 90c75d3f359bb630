// The instructions of AVX and AVX2 that move data from one lane to the other, or clear lanes.

#include "platform/core/semantics/vector/forms.hpp"

#include <algorithm>

namespace tracesim::x86 {
namespace {

Packed lane(const Lanes& value, unsigned control)
{
    return (control & 1U) != 0 ? value.upper : value.lower;
}

template <class T>
Lanes broadcast(const Lanes& source)
{
    WideElements<T> result;
    result.fill(low<T>(source.lower));
    return pack_lanes<T>(result);
}

Lanes broadcast_lane(const Lanes& source)
{
    return {source.lower, source.lower};
}

Lanes extract_lane(const Lanes& source, u8 control)
{
    return {lane(source, control)};
}

Lanes insert_lane(const Lanes& first, const Lanes& source, u8 control)
{
    return (control & 1U) != 0 ? Lanes{first.lower, source.lower}
                               : Lanes{source.lower, first.upper};
}

/// Each half of the control byte picks one of the four lanes, or zero.
Lanes permute_lanes(const Lanes& first, const Lanes& source, u8 control)
{
    constexpr unsigned from_source = 1U << 1, zero = 1U << 3;
    const auto pick = [&](unsigned field) {
        return (field & zero) != 0 ? Packed{}
                                   : lane((field & from_source) != 0 ? source : first, field);
    };
    return {pick(control), pick(control >> 4)};
}

Lanes permute_quadwords(const Lanes& source, u8 control)
{
    WideElements<u64> result;
    for (unsigned n = 0; n < result.size(); ++n) {
        result[n] = elements<u64>(source)[(control >> (2 * n)) % result.size()];
    }
    return pack_lanes<u64>(result);
}

Lanes permute_doublewords(const Lanes& indices, const Lanes& source)
{
    WideElements<u32> result = elements<u32>(indices);
    for (u32& element : result) {
        element = elements<u32>(source)[element % result.size()];
    }
    return pack_lanes<u32>(result);
}

template <bool lower_too, unsigned registers>
void clear_lanes(Cpu& cpu, const Instruction& /*instruction*/)
{
    std::fill_n(cpu.registers.floats.ymm_high.begin(), registers, Xmm{});
    if constexpr (lower_too) {
        std::fill_n(cpu.registers.floats.xmm.begin(), registers, Xmm{});
    }
}

template <bool lower_too>
Handler clearing(Decoded& decoded)
{
    return decoded.is_32_bit_code() ? &clear_lanes<lower_too, 8> : &clear_lanes<lower_too, 16>;
}

}  // namespace

void add_across_lanes(InstructionSet& set)
{
    set.add(ZYDIS_MNEMONIC_VPBROADCASTB, on_lanes<broadcast<u8>>);
    set.add(ZYDIS_MNEMONIC_VPBROADCASTW, on_lanes<broadcast<u16>>);
    set.add({ZYDIS_MNEMONIC_VPBROADCASTD, ZYDIS_MNEMONIC_VBROADCASTSS}, on_lanes<broadcast<u32>>);
    set.add({ZYDIS_MNEMONIC_VPBROADCASTQ, ZYDIS_MNEMONIC_VBROADCASTSD}, on_lanes<broadcast<u64>>);
    set.add({ZYDIS_MNEMONIC_VBROADCASTI128, ZYDIS_MNEMONIC_VBROADCASTF128},
            on_lanes<broadcast_lane>);
    set.add({ZYDIS_MNEMONIC_VEXTRACTI128, ZYDIS_MNEMONIC_VEXTRACTF128}, on_lanes<extract_lane>);
    set.add({ZYDIS_MNEMONIC_VINSERTI128, ZYDIS_MNEMONIC_VINSERTF128}, on_lanes<insert_lane>);
    set.add({ZYDIS_MNEMONIC_VPERM2I128, ZYDIS_MNEMONIC_VPERM2F128}, on_lanes<permute_lanes>);
    set.add({ZYDIS_MNEMONIC_VPERMQ, ZYDIS_MNEMONIC_VPERMPD}, on_lanes<permute_quadwords>);
    set.add({ZYDIS_MNEMONIC_VPERMD, ZYDIS_MNEMONIC_VPERMPS}, on_lanes<permute_doublewords>);
    set.add(ZYDIS_MNEMONIC_VZEROUPPER, clearing<false>);
    set.add(ZYDIS_MNEMONIC_VZEROALL, clearing<true>);
}

}  // namespace tracesim::x86
