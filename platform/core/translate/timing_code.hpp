#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Writes what Pipeline::retire comes to for one instruction whose effects are known. The caches
/// and the predictor are called, not copied. With flat timing it writes nothing.
class TimingCode {
public:
    /// `position` is the instruction's place in its block.
    TimingCode(Emitter& emitter, const Instruction& instruction, unsigned position, u32 effects);

    /// What kept::ready points to.
    static const Ticks* ready_base(const Pipeline& pipeline);
    static const Pipeline::Cursor& cursor_of(const Pipeline& pipeline) { return pipeline.cursor_; }
    /// Between the pipeline and the kept registers.
    static void load_state(Emitter& emitter);
    static void store_state(Emitter& emitter);

    /// Once its effects are noted. A branch is left with when it is done in R8.
    void write();
    /// For a branch, once RIP is its target.
    void write_outcome(bool taken);

private:
    void fetch();
    void take(Ticks& free, Ticks occupancy);
    void raise_to_ready(const host::Gp& target, std::span<const u8> dependencies);
    void start_of_execution();
    void call_pipeline(Ticks (*function)(Pipeline&, Ticks, Ticks));
    void add(const host::Gp& target, Ticks ticks);

    static Ticks load(Pipeline& pipeline, Ticks issue, Ticks address);
    static Ticks store(Pipeline& pipeline, Ticks issue, Ticks operands);
    static Ticks look_up_code(Pipeline& pipeline, u64 line);

    // Each returns when the instruction after the branch can issue.
    using Resolver = Ticks(Pipeline& pipeline, Ticks issue, Ticks slots, u64 address, Ticks done);
    template <bool taken>
    static Ticks resolve_direction(Pipeline& pipeline, Ticks issue, Ticks slots, u64 address,
                                   Ticks done);
    template <bool taken>
    [[gnu::noinline]] static Ticks learn_direction(Pipeline& pipeline, Ticks issue, Ticks slots,
                                                   u64 address, Ticks done);
    static Resolver resolve_call;
    static Resolver resolve_return;
    static Ticks resolve_target(Pipeline& pipeline, Ticks issue, const Instruction& branch,
                                u64 target, Ticks done);

    Emitter& out_;
    Pipeline& pipeline_;
    const Instruction& instruction_;
    const Cost& cost_;
    unsigned position_;
    u32 effects_;
};

}  // namespace tracesim::x86
