#pragma once

// What translated code and the engine say to each other.

#include "platform/core/timing/pipeline.hpp"
#include "platform/core/translate/pending_flags.hpp"

namespace tracesim::x86 {

class Engine;

/// One stay in translated code.
struct TranslatedRun {
    PendingFlags flags;

    /// An instruction that retires at or after the limit of its kind goes to CallsToEngine::check.
    /// The limit is zero for a kind that may matter to the tally.
    struct Limits {
        Ticks plain = 0;
        Ticks accessing = 0;  ///< It loads, stores or fetches a line.
        Ticks branching = 0;
    } limits;
    const Ticks* last_cursor = nullptr;  ///< No block starts that would take the cursor further.
    u64 context = 0;                     ///< Of the block cache.
    u64 ring = 0;

    /// Where the interpreter goes on; null for the block at RIP. If `has_ended`, the instruction
    /// that threw or was not within the bounds.
    const Instruction* instruction = nullptr;
    bool has_ended = false;
    Pipeline::Cursor cursor = nullptr;  ///< Unless `has_ended`.
};

/// How far the engine took an instruction.
enum class Progress : int {
    ended = -1,    ///< It threw, or was not within the bounds.
    executed = 0,  ///< It had the expected effects, and is yet to be timed.
    retired = 1,
};

struct CallsToEngine {
    /// Executes an instruction by its handler. The cursor is that of the instruction.
    Progress (*interpret)(Engine&, const Instruction&, Pipeline::Cursor, u32 expected) noexcept;
    /// Checks the bounds for one that has been timed. The cursor is behind it.
    Progress (*check)(Engine&, const Instruction&, Pipeline::Cursor) noexcept;
    /// The same for a branch. It is given all it needs, since the host's caches rarely hold that.
    Progress (*check_branch)(Engine&, const Instruction&, Pipeline::Cursor, LinearAddress,
                             u8 length, model::BranchKind) noexcept;
};

}  // namespace tracesim::x86
