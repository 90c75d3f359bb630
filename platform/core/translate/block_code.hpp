#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits a block's translation, which has no stack frame of its own and keeps RIP only at its
/// exits. It ends by jumping to the next block, or returns to Routines::enter. It adds its
/// `stretches`.
void write_block(Emitter& emitter, const Block& block, std::deque<Stretch>& stretches);

void write_routines(Emitter& emitter, const Helpers& helpers, Routines& routines);

}  // namespace tracesim::x86
