#pragma once

#include "model/types/types.hpp"

#include <array>

namespace tracesim::x86 {

/// Time inside the pipeline, in fractions of a cycle so that several micro-ops can share one.
using Ticks = u64;
inline constexpr Ticks ticks_per_cycle = 256;

constexpr Ticks start_of_cycle(Ticks time)
{
    return time & ~(ticks_per_cycle - 1);
}

/// A computed value is ready one tick into its cycle, and a loaded one at the cycle's start. A load
/// of a simple address waits for the next start, and so is faster if it follows a loaded pointer.
inline constexpr Ticks computed_mark = 1;

/// The registers that instructions wait for: 16 general ones, 16 vector ones, and those below.
namespace dependency {
inline constexpr u8 stack_pointer = 4;
inline constexpr u8 first_vector = 16;
inline constexpr u8 flags = 32;
inline constexpr u8 x87_stack = 33;
inline constexpr u8 always_ready = 34;  ///< Fills unused inputs.
inline constexpr u8 never_read = 35;    ///< Fills unused outputs.
inline constexpr u8 count = 36;
}  // namespace dependency

/// Groups of execution ports that instructions compete for, numbered as on Haswell and Skylake. The
/// groups up to `ports01` are subsets of it, and likewise those up to `ports015`.
enum class Ports : u8 {
    port0,
    port1,
    ports01,
    port5,
    ports15,
    ports015,
    ports06,
    alu,
    divide,
    microcode,
    none
};

/// How an instruction waits for those before it, and holds back those behind it.
enum class Ordering : u8 {
    none,
    locked,       ///< It starts when all before it have retired, and later loads wait for it.
    fence,        ///< Nothing else is in flight with it.
    serialising,  ///< The same, and the front end starts afresh behind it.
};

/// The floating-point or vector work that an instruction does, in the order of its events.
enum class FloatWork : u8 {
    none,
    x87,
    scalar_single,
    scalar_double,
    packed_128_single,
    packed_128_double,
    packed_256_single,
    packed_256_double,
    vector_integer,
};

/// What the predecoder and the decoders see of an instruction.
struct Decoding {
    u8 micro_ops = 1;  ///< A fused pair of them counts as one, and a fused jump as none.
    u8 opcode_offset = 0;
    bool has_length_changing_prefix = false;

    bool operator==(const Decoding&) const = default;
};

/// What the timing model needs to know of an instruction, worked out once at decode.
struct Cost {
    std::array<u8, 3> inputs{};
    std::array<u8, 2> address_inputs{};
    std::array<u8, 2> outputs{};
    Ports ports = Ports::none;
    u32 occupancy = 0;      ///< For how many ticks it keeps those ports busy.
    u32 latency = 0;        ///< Ticks from its inputs, loaded data included, to its outputs.
    u16 slots = 0;          ///< Its share of the issue and retire width, in ticks.
    u16 address_delay = 0;  ///< Ticks from the registers of its address until its load can start.
    u8 access_size = 1;     ///< In bytes.
    u8 micro_ops = 0;
    u8 fused_pairs : 2 = 0;       ///< Pairs of those micro-ops that share a slot.
    u8 shared_micro_ops : 6 = 0;  ///< Those that also occupy the supersets of `ports`.
    Ordering ordering : 2 = Ordering::none;
    bool moves_stack : 1 = false;  ///< It changes RSP implicitly, which the stack engine tracks.
    bool names_stack : 1 = false;  ///< It has RSP as an operand, or in an address.
    bool is_hint : 1 = false;      ///< Nothing waits for its load.
    bool stores_on_load_port : 1 = false;
    bool counts_parts : 1 = false;  ///< See core.counts_string_parts.
    bool fuses : 1 = false;         ///< With the jump behind it.
    FloatWork float_work : 4 = FloatWork::none;
    bool does_float_work_twice : 1 = false;
    bool multiplies : 1 = false;
    Decoding decoding;

    bool operator==(const Cost&) const = default;

    /// The cost of an instruction with no inputs and no outputs.
    static constexpr Cost independent()
    {
        Cost cost;
        cost.inputs.fill(dependency::always_ready);
        cost.address_inputs.fill(dependency::always_ready);
        cost.outputs.fill(dependency::never_read);
        return cost;
    }

    /// See Effects::needs_ports. A port that keeps up with the issue rate never causes a delay.
    constexpr bool needs_ports() const
    {
        return occupancy > slots || shared_micro_ops != 0 || inputs[2] != dependency::always_ready;
    }

    /// See Effects::irregular.
    constexpr bool is_irregular() const
    {
        return ordering != Ordering::none || moves_stack || names_stack;
    }
};

}  // namespace tracesim::x86
