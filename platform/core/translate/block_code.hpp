#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// A block's code is entered with RIP set and with no frame of its own. It ends by jumping to the
/// code in the next block's shortcut, or returns to Routines::enter.
void write_block(Emitter& emitter, const Block& block);

void write_routines(Emitter& emitter, const CallsToEngine& calls, Routines& routines);

}  // namespace tracesim::x86
