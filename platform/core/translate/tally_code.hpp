#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits what translated code adds to the tally by itself, as far as that is watched. The code
/// jumps to `past_horizon` if the tally has no room.
class TallyCode {
public:
    /// Emits Routines::list_branch.
    static void write_routine(Emitter& out);

    /// All the static events are added before the jump. Wherever the block is left early, the
    /// engine can then take back those of the rest of it.
    static void add_block(Emitter& out, const Block& block, const asmjit::Label& past_horizon);

    /// Nothing is added before the jump. Without a `target`, RIP has it.
    static void add_branch(Emitter& out, const Instruction& branch, bool taken,
                           std::optional<LinearAddress> target, const asmjit::Label& past_horizon);
};

}  // namespace tracesim::x86
