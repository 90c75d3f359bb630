#pragma once

#include "platform/core/decode/decoded.hpp"
#include "platform/core/state/decode_mode.hpp"
#include "platform/core/state/fault.hpp"

#include <optional>

namespace tracesim::x86 {

/// Whether a part with these extensions has the instruction at all.
bool exists(const Decoded& decoded, model::Extensions extensions);

/// What CR0, CR4 and XCR0 make of an x87, MMX, SSE or AVX instruction, if they keep it from
/// running.
std::optional<Vector> float_trap(const Decoded& decoded, DecodeMode mode);

}  // namespace tracesim::x86
