#pragma once

#include "platform/core/timing/execution_history.hpp"
#include "platform/core/timing/pipeline_model.hpp"

namespace tracesim::x86 {

/// Turns the times at which each instruction passed the pipeline's stages into `accounted_events`:
/// where its micro-ops came from, what became of each issue slot, and what each cycle executed.
/// It changes no time, and works only while one of those events is counted.
class Accountant {
public:
    Accountant(const TimingConfig& config, const Effects& effects, PipelineModel& model);

    /// Says which events are counted from here on. The next instruction can issue at `issue`.
    void count(model::EventSet events, Ticks issue);
    bool is_working() const { return is_working_; }

    /// Adds the events of the instruction that was just timed to the model's Activity.
    void account(const Instruction& instruction, const Milestones& times);

    // If only `lost_slot_events` are counted, translated code can do most of that.

    /// The sums of the waits that it has seen.
    struct Waits {
        Ticks for_front_end = 0;
        Ticks for_back_end = 0;
        u64 rounding = 0;  ///< See `rounding_of`.
    } waits;

    /// Whether it can take over at the instruction that can issue at `issue`.
    bool can_leave_to_translation(Ticks issue) const
    {
        return counts_only_lost_slots_ && accounted_until_ == issue;
    }
    /// A slot may be a little longer than its share of a cycle. Returns that, times the width.
    u64 rounding_of(const Cost& cost) const
    {
        return cost.slots * config_.width - cost.slots / config_.ticks_per_slot() * ticks_per_cycle;
    }
    /// Accounts for the time from the instruction's last slot until the next can issue.
    void account_aftermath(const Instruction& instruction, const Milestones& times);

    /// Calls `add` with each event and its amount for the `waits`, which go up to `issue`.
    void settle_waits(Ticks issue, auto add)
    {
        const Waits sums = std::exchange(waits, {});
        if (is_working_) {
            add(model::Event::undelivered_slots,
                undelivered_.add(sums.for_front_end * config_.width));
            add(model::Event::back_end_slots,
                back_end_.add(sums.for_back_end * config_.width + sums.rounding));
            accounted_until_ = issue;
        }
    }

private:
    /// Converts spans of time to whole slots, and carries the rest over to the next.
    class SlotCounter {
    public:
        u64 add(u64 width_times_ticks)
        {
            rest_ += width_times_ticks;
            return std::exchange(rest_, rest_ % ticks_per_cycle) / ticks_per_cycle;
        }

    private:
        u64 rest_ = 0;
    };

    void account_delivery(const Instruction& instruction);
    void account_work(const Cost& cost);
    void account_slots(const Instruction& instruction, const Milestones& times);
    void account_execution(const Instruction& instruction, const Milestones& times);
    void leave_undelivered(Ticks from, Ticks until);
    void leave_to_back_end(Ticks from, Ticks until);
    void judge_cycles(Ticks until, bool is_back_end_bound);

    const TimingConfig& config_;
    const Effects& effects_;
    PipelineModel& model_;
    Activity& activity_;
    bool is_working_ = false;
    bool counts_only_lost_slots_ = false;
    bool follows_execution_ = false;
    Ticks accounted_until_ = 0;
    u64 gap_ = 0;    ///< The cycles without delivery since the last instruction.
    u64 group_ = 0;  ///< The micro-ops that the front end has delivered in its present cycle.
    u64 group_window_ = 0;
    SlotCounter undelivered_;
    SlotCounter back_end_;
    ExecutionHistory history_;
};

}  // namespace tracesim::x86
