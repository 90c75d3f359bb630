#pragma once

#include "model/retirement.hpp"
#include "platform/core/cpu/cpu.hpp"
#include "platform/core/instruction/cost.hpp"

#include <array>

namespace tracesim::x86 {

struct Instruction;

/// Executes one instruction form. On entry RIP holds the address of the next instruction.
using Handler = void (*)(Cpu&, const Instruction&);

/// The micro-op cache holds code in aligned windows of this many bytes.
inline constexpr u64 code_window_size = 32;

/// An instruction as it is kept in a block.
struct Instruction {
    Handler execute = nullptr;
    LinearAddress address;
    u64 displacement = 0;  ///< If the operand is RIP-relative, RIP has been added already.
    /// The first immediate, extended as the instruction says; for a relative branch, the target.
    u64 immediate = 0;

    /// For each visible register operand, which one it is: the byte offset into the general
    /// registers (so AH is 1), or the number of an XMM, MM, ST or segment register.
    std::array<u8, 3> operand{};
    Gpr base = no_register;
    Gpr index = no_register;
    u8 scale_shift = 0;
    Segment segment = ds;
    bool short_address = false;  ///< It has the 67H prefix.

    u8 length = 0;
    u8 detail = 0;                                              ///< Free for the handler's own use.
    model::BranchKind branch = model::BranchKind::conditional;  ///< For branches only.
    u16 effects = 0;  ///< The Effects bits that it always has.
    Cost cost;
    u32 line = 0;  ///< The physical cache line of its last byte.

    constexpr LinearAddress next_address() const { return address + length; }

    /// The physical window in which it starts.
    constexpr u32 window() const
    {
        const u64 last_byte =
            line * cache_line_size + (address.value + length - 1) % cache_line_size;
        return static_cast<u32>((last_byte + 1 - length) / code_window_size);
    }

    /// Sets `cost`, and the Effects bits that follow from it.
    constexpr void set_cost(const Cost& new_cost)
    {
        cost = new_cost;
        if (cost.needs_ports()) {
            effects |= Effects::needs_ports;
        }
        if (cost.is_irregular()) {
            effects |= Effects::irregular;
        }
    }

    /// If the one before is fused with this jump, it has taken the slot and the decoder for both.
    constexpr void follow(const Instruction& before)
    {
        if (before.cost.fuses) {
            cost.slots = 0;
            cost.decoding.micro_ops = 0;
        }
    }
};

static_assert(sizeof(Instruction) == 80);

}  // namespace tracesim::x86
