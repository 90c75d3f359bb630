#pragma once

#include "platform/core/timing/decoders.hpp"
#include "platform/core/timing/micro_op_cache.hpp"

#include <utility>

namespace tracesim::x86 {

class MemorySystem;

/// Delivers instructions for issue, from the micro-op cache or else through fetch and the Decoders.
/// A miss in the cache turns to the decoders, and only a taken or mispredicted branch turns back.
/// Each `issue` is when the next instruction could issue but for the front end.
class FrontEnd {
public:
    FrontEnd(const TimingConfig& config, MemorySystem& memory);

    /// Returns when the instruction can issue. The micro-op cache is faster than issue, so only the
    /// decoders need to be timed.
    [[gnu::always_inline]] Ticks deliver(Ticks issue, const Instruction& instruction, u32 effects)
    {
        if (uses_decoders_ == 0 && ((effects & Effects::new_window) == 0 ||
                                    hint(instruction.window()) == instruction.window())) {
            return issue;
        }
        return decode(issue, instruction);
    }

    /// Translated code delivers a Stretch at a time. It need do nothing while the `hint` for the
    /// window, ORed with `uses_decoders`, equals the window.
    const u32& hint(u32 window) const { return cache_.hint(window); }
    const u32& uses_decoders() const { return uses_decoders_; }
    /// Otherwise this returns when the first instruction can issue. Each of the others must wait
    /// for its entry in `delivered`, which has passed if the cache delivers it.
    Ticks deliver(Ticks issue, Stretch& stretch, Stretch::Times& delivered);
    /// Forgets that `next` and those behind it were delivered, if they were part of a Stretch.
    void take_back(const Instruction* next, Stretch::Times& delivered);

    Decoders::Path take_path() { return std::exchange(path_, {}); }

    /// These return `issue`.
    Ticks leave_decoders(Ticks issue);
    Ticks follow_branch(Ticks issue) { return uses_decoders_ != 0 ? leave_decoders(issue) : issue; }

    /// Whatever was fetched ahead is thrown away.
    void empty_queues(Ticks issue)
    {
        decoders_.marked = decoders_.decoded =
            std::max(start_of_cycle(issue), ticks_per_cycle) - ticks_per_cycle;
        left_decoders_at_ = issue;
    }

    /// What follows the instruction is fetched and decoded anew.
    void serialise(Ticks issue, const Instruction& instruction);

private:
    Ticks decode(Ticks issue, const Instruction& instruction);
    bool needs_decoders(Ticks issue, u32 window);
    void start_decoders();
    void supply_decoders(Ticks issue, u32 window, u64 line, LinearAddress last_byte);

    const TimingConfig& config_;
    MemorySystem& memory_;
    Ticks decoders_lead_;                   ///< How far they can be ahead of issue.
    u32 uses_decoders_ = 0;                 ///< All ones if it does.
    u32 window_ = MicroOpCache::no_window;  ///< The one that is being decoded.
    Decoders::Path path_;
    Ticks left_decoders_at_ = 0;
    u64 line_ = Decoders::none;
    Ticks line_requested_ = 0;
    Decoders decoders_;
    const Stretch* last_stretch_ = nullptr;
    MicroOpCache cache_;
};

}  // namespace tracesim::x86
