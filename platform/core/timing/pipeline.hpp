#pragma once

#include "platform/core/timing/accountant.hpp"

namespace tracesim::x86 {

/// The core's clock. It runs each executed instruction through the PipelineModel, and keeps the
/// retire times of the most recent ones. Time depends on the retired instructions alone.
class Pipeline {
public:
    static constexpr u64 max_window = 1024;
    static constexpr u64 places = 2 * max_window;

    /// How translated code counts the steps, that is, the instructions and the parts of REP
    /// instructions. It is the address in PipelineClock::cursor. With flat timing such code keeps
    /// no times, so the cursor points nowhere and never has to be rewound.
    using Cursor = u64;

    Pipeline(const TimingConfig& config, Effects& effects, const Mmu& mmu, Sharing sharing)
        : history_(std::max<u64>(config.window, 2)), slot_(config.ticks_per_slot()),
          model_(config, effects, mmu, std::move(sharing), origin_),
          accountant_(config, effects, model_)
    {
        clock_.cursor = &retired_at_[max_window];
    }

    Pipeline(const Pipeline&) = delete;

    /// `effects` are the bits that executing the instruction has set, and `next` is the address of
    /// the one that runs next. While the accountant works, `may_account` must be set.
    template <bool may_account>
    [[gnu::always_inline]] void retire(const Instruction& instruction, u32 effects,
                                       const LinearAddress& next)
    {
        ComputingTimer<PipelineModel, may_account> timer{
            model_, clock_.next_issue, clock_.last_retire, clock_.cursor, next, milestones_};
        timer.note(&Milestones::awaited, timer.issue);
        timer.issue = model_.front_end().deliver(timer.issue, instruction, effects);
        timer.note(&Milestones::delivered, timer.issue);
        constexpr u32 more_than_simple = PipelineModel::needs_window | Effects::irregular;
        if ((effects & more_than_simple) == 0) {
            // The mask lets the compiler specialise the model for the simplest instructions.
            model_.time_instruction(timer, instruction, effects & ~more_than_simple);
        } else {
            const Ticks done = model_.time_instruction(timer, instruction, effects);
            if ((effects & Effects::branched) != 0) {
                model_.time_branch(timer, instruction, (effects & Effects::not_taken) == 0, done);
            }
        }
        clock_.next_issue = timer.issue;
        if (may_account && accountant_.is_working()) {
            milestones_.next = timer.issue;
            accountant_.account(instruction, milestones_);
        }
        advance_cursor();
    }

    /// Says which events are counted, and returns whether the accountant must work for them.
    bool count(model::EventSet events)
    {
        if (events.contains(model::Event::loads)) {
            model_.track_loads();
        }
        memory().count_code_hits(events.contains(model::Event::code_from_l1));
        accountant_.count(events, clock_.next_issue);
        return accountant_.is_working();
    }

    /// Translated code has timed the branch, and noted when it issued and when it was done.
    void account_aftermath_of(const Instruction& branch)
    {
        if (accountant_.is_working()) {
            milestones_.next = clock_.next_issue;
            accountant_.account_aftermath(branch, milestones_);
        }
    }

    /// With flat timing an instruction takes one cycle, however many parts it has.
    void retire_flat(bool is_finished = true)
    {
        clock_.last_retire += is_finished ? ticks_per_cycle : 0;
        *clock_.cursor = clock_.last_retire;
        advance_cursor();
    }

    /// Returns where the cursor is after that many steps, or after as many as there is room for.
    template <bool flat>
    Cursor cursor_after(u64 count) const
    {
        constexpr u64 most_at_once = 1 << 20;
        return flat
                   ? (steps() + std::min(count, most_at_once)) * sizeof(Ticks)
                   : reinterpret_cast<Cursor>(
                         clock_.cursor + std::min<u64>(count, &retired_at_.back() - clock_.cursor));
    }

    /// Catches up with translated code, which has moved the cursor this far.
    template <bool flat>
    void set_cursor(Cursor cursor)
    {
        const u64 count = (cursor - cursor_after<flat>(0)) / sizeof(Ticks);
        if constexpr (!flat) {
            clock_.cursor += count;
        } else if (count != 0) {
            steps_before_ += count;
            clock_.last_retire += count * ticks_per_cycle;
            clock_.cursor[-2] = clock_.last_retire - ticks_per_cycle;
            clock_.cursor[-1] = clock_.last_retire;
        }
    }

    /// The index of the cursor in the retire times. Two pipelines that retire the same steps from
    /// the same `place` keep their cursors equally far apart.
    u64 place() const { return clock_.cursor - retired_at_.data(); }
    void move_to(u64 place) { clock_.cursor = &retired_at_.at(place); }

    /// Drains the pipeline, and then lets that much time pass.
    void stall(Cycles cycles)
    {
        clock_.next_issue = clock_.last_retire;
        model_.front_end().empty_queues(clock_.next_issue);
        origin_ += cycles;
    }

    u64 steps() const { return steps_before_ + place(); }

    /// The retire cycle of the last instruction, plus the stalls since.
    Cycles now() const { return cycle_of(clock_.last_retire); }

    /// The retire cycle of the last instruction but one, provided that no stall came after it.
    Cycles previous() const { return cycle_of(clock_.cursor[-2]); }

    /// From the first retirement slot of the last instruction, which is given, to its last.
    Cycles duration_of(const Instruction& instruction) const
    {
        const Ticks later_slots = std::max<Ticks>(instruction.cost.slots, slot_) - slot_;
        return now() - cycle_of(clock_.last_retire - later_slots);
    }

    /// Converts a cycle to the scale of `ticks()`. The result holds until the next stall.
    Ticks ticks_at(Cycles cycle) const
    {
        const u64 cycles = (std::max(cycle, origin_) - origin_).value;
        return std::min(cycles, ~Ticks{0} / ticks_per_cycle) * ticks_per_cycle;
    }

    Ticks ticks() const { return clock_.last_retire; }
    const PipelineClock& clock() const { return clock_; }
    Accountant& accountant() { return accountant_; }
    const Milestones& milestones() const { return milestones_; }
    PipelineModel& model() { return model_; }
    MemorySystem& memory() { return model_.memory(); }

private:
    void advance_cursor()
    {
        if (++clock_.cursor == retired_at_.end()) [[unlikely]] {
            rewind();
        }
    }

    [[gnu::noinline]] void rewind()
    {
        clock_.cursor = std::copy(clock_.cursor - history_, clock_.cursor, retired_at_.begin());
        steps_before_ += retired_at_.size() - history_;
    }

    Cycles cycle_of(Ticks ticks) const { return origin_ + Cycles{ticks / ticks_per_cycle}; }

    u64 history_;  ///< How many retire times must be kept.
    Ticks slot_;
    Cycles origin_;  ///< Stalls add up here, so that a long sleep cannot overflow the ticks.
    u64 steps_before_ = 0 - max_window;  ///< The steps before the first entry of `retired_at_`.
    PipelineClock clock_;
    PipelineModel model_;
    Milestones milestones_;
    Accountant accountant_;
    std::array<Ticks, places> retired_at_{};
};

}  // namespace tracesim::x86
