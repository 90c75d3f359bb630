#pragma once

#include "model/events.hpp"
#include "model/types/types.hpp"

#include <functional>

namespace tracesim::x86 {

/// An instruction, or a part of a REP instruction, as it runs when nothing traces the program.
struct BaselineStep {
    LinearAddress address;
    model::EventSet events;
    u32 micro_ops = 0;
    u32 fused_pairs = 0;
    Cycles cycles;        ///< Since the retirement before it, or since the kernel returned.
    Cycles load_latency;  ///< Zero if it loads nothing.
    const model::EventAmounts* amounts = nullptr;

    u64 count(model::Event event) const
    {
        return events.contains(event) ? amount_of(event, micro_ops, fused_pairs, amounts) : 0;
    }
};

using BaselineWatcher = std::function<void(const BaselineStep&)>;

}  // namespace tracesim::x86
