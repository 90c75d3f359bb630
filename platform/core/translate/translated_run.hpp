#pragma once

// The interface between translated code and the engine.

#include "platform/core/timing/pipeline.hpp"
#include "platform/core/translate/pending_flags.hpp"

namespace tracesim::x86 {

/// Which pipeline a piece of translated code times an instruction on.
enum Clock : u8 { observed_clock, baseline_clock, clock_count };

/// The state of one entry into translated code, up to its exit.
struct TranslatedRun {
    PendingFlags flags;

    /// Helpers::check is called for an instruction that retires at `limit` or later, or has one of
    /// `watched_effects`.
    Ticks limit = 0;
    u32 watched_effects = 0;
    bool has_guest_mxcsr = false;      ///< The host's MXCSR stands in for the guest's.
    Pipeline::Cursor last_cursor = 0;  ///< No block starts that would take the cursor further.
    u64 context = 0;                   ///< A copy of BlockCache::context.
    u64 ring = 0;
    std::array<Stretch::Times, clock_count> delivered{};

    /// For the branches that the tally lists. The number of one is this plus the steps in the
    /// cursor, and its cycle is `first_cycle` plus the pipeline's time, or with flat timing plus
    /// its number.
    u64 first_instruction = 0;
    u64 first_cycle = 0;
    Ring traced_ring = Ring::user;

    /// Where the interpreter continues, or null for the block at RIP. If `has_ended`, this is the
    /// instruction that threw or was not within the bounds.
    const Instruction* instruction = nullptr;
    bool has_ended = false;
    Pipeline::Cursor cursor = 0;  ///< At the entry, and then at the exit unless `has_ended`.
    u8* unlinked_jump = nullptr;  ///< The JMP that it left by, if that could lead to RIP directly.
    u32 unlinked_line = 0;        ///< The Instruction::line of that jump.
};

/// How far the engine took an instruction.
enum class Progress : int {
    ended = -1,    ///< It threw, or was not within the bounds.
    executed = 0,  ///< It had the expected effects, and is yet to be timed.
    retired = 1,
};

/// The functions of the engine that translated code calls. Each gets the Cpu's Environment.
struct Helpers {
    /// Executes an instruction by its handler. The cursor is that of the instruction.
    Progress (*interpret)(Environment&, const Instruction&, Pipeline::Cursor,
                          u32 expected) noexcept;
    /// Checks the bounds for one that has been timed. The cursor is behind it.
    Progress (*check)(Environment&, const Instruction&, Pipeline::Cursor) noexcept;
};

}  // namespace tracesim::x86
