#pragma once

#include "platform/core/timing/baseline_step.hpp"
#include "platform/core/timing/instruction_events.hpp"
#include "platform/core/timing/pipeline.hpp"

namespace tracesim::x86 {

/// Times the same instructions a second time, undisturbed by assists and tracing drivers. Running
/// the program again would not do, since it has side effects and has consumed its input.
class BaselinePipeline {
public:
    BaselinePipeline(const TimingConfig& timing, const Mmu& mmu, SharedCaches& caches,
                     SharedCaches& observed_caches, const Pipeline& observed, bool wants_events,
                     BaselineWatcher watcher)
        : is_flat_(timing.flat), wants_events_(wants_events),
          pipeline_(timing, effects_, mmu,
                    {caches,
                     {},
                     [this, &observed_caches, &observed](u64 line) {
                         return on_own_clock(observed_caches.last_transfer(line), observed.now());
                     }}),
          watcher_(std::move(watcher))
    {
        pipeline_.move_to(observed.place());
    }

    Pipeline& pipeline() { return pipeline_; }
    Cycles now() const { return pipeline_.now(); }

    // Translated code times the instructions on this pipeline too, as long as only their cycles are
    // wanted. It fills the `effects`, and notes each one's address at its place in `addresses`.
    bool suits_translation() const { return !is_flat_ && !wants_events_; }
    const Effects& effects() const { return effects_; }
    const auto& addresses() const { return addresses_; }

    /// Reports what translated code has timed, up to that place.
    void catch_up(u64 place)
    {
        const Ticks* time = pipeline_.clock().cursor;
        for (u64 step = pipeline_.place(); step < place; ++step, ++time) {
            if (const u64 cycles = time[0] / ticks_per_cycle - time[-1] / ticks_per_cycle;
                cycles != 0) {
                watcher_({.address = addresses_[step], .cycles = {cycles}});
            }
        }
        pipeline_.move_to(place);
    }

    /// `effects` are those of executing the instruction, before the real pipeline has timed it.
    void retire(const Instruction& instruction, const Effects& effects, LinearAddress next)
    {
        effects_ = effects;
        const Cycles before = pipeline_.now();
        if (is_flat_) {
            pipeline_.retire_flat(!effects.has(Effects::unfinished));
        } else {
            pipeline_.retire<true>(instruction, effects.bits, next);
        }
        const Cycles cycles = pipeline_.now() - before;
        if (wants_events_) {
            report_events(instruction, cycles);
        } else if (cycles != Cycles{}) {
            watcher_({.address = instruction.address, .cycles = cycles});
        }
    }

    /// Retires a software interrupt.
    void retire_trap(LinearAddress address, model::EventSet events)
    {
        pipeline_.retire_flat();
        watcher_({.address = address, .events = events, .cycles = {1}});
    }

private:
    void report_events(const Instruction& instruction, Cycles cycles)
    {
        const bool has_latency = !is_flat_ && effects_.has(Effects::loaded);
        watcher_({instruction.address,
                  events_of(instruction, effects_, is_flat_ ? nullptr : &pipeline_.model()),
                  instruction.cost.micro_ops, instruction.cost.fused_pairs, cycles,
                  has_latency ? pipeline_.memory().last_load().latency : Cycles{},
                  pipeline_.model().activity().amounts()});
    }

    /// The baselines of two processors lag by different amounts, so their clocks cannot order the
    /// moves of a line. Each waits for a line as long as the observed pipeline does.
    SharedCaches::Transfer on_own_clock(SharedCaches::Transfer transfer, Cycles observed_now) const
    {
        for (Cycles* const moment : {&transfer.taken_at, &transfer.kept_until}) {
            *moment = std::max(*moment + pipeline_.now(), observed_now) - observed_now;
        }
        return transfer;
    }

    bool is_flat_;
    bool wants_events_;
    Effects effects_;
    Pipeline pipeline_;
    BaselineWatcher watcher_;
    std::array<LinearAddress, Pipeline::places> addresses_{};
};

}  // namespace tracesim::x86
