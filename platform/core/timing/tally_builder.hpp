#pragma once

#include "model/retirement.hpp"
#include "platform/core/timing/event_masks.hpp"
#include "platform/core/timing/static_events.hpp"

#include <algorithm>

namespace tracesim::x86 {

/// Translated code counts these by itself, whether or not the horizon asks for them.
inline constexpr model::EventSet counted_in_line =
    static_event_set | branch_events | lost_slot_events;

/// Builds the tally of what retires before the horizon, and refuses an instruction that would pass
/// the horizon. The limits on instructions and cycles are checked by the run loop instead.
class TallyBuilder {
public:
    void start(const model::Horizon& horizon)
    {
        counted_ = horizon.counted - model::EventSet{model::Event::instructions};
        counts_timed_events_ =
            !(counted_ & (miss_events | timed_load_events | accounted_events)).empty();
        allowance_ = horizon.allowance;
        (static_event_set - counted_).for_each([&](model::Event event) {
            allowance_[event] = ~u64{0};
        });
        lists_branches_ = horizon.branches.has_value();
        branch_room_ = std::min<u64>(horizon.branches.value_or(0), branches_.size());
    }

    void clear()
    {
        counts_ = {};
        branch_count_ = 0;
    }

    /// Every instruction that matters to the tally has at least one of these Effects bits.
    u32 effects_mask() const
    {
        return event_mask_of(counted_) | (lists_branches_ ? u32{Effects::branched} : 0);
    }

    /// Returns how often any one of the events may still happen.
    u64 room_for(model::EventSet events) const
    {
        u64 room = ~u64{0};
        (counted_ & events).for_each([&](model::Event event) {
            room = std::min(room, allowance_[event] - counts_[event]);
        });
        return room;
    }

    model::EventSet counted() const { return counted_; }
    bool counts_events() const { return !counted_.empty(); }
    bool counts_timed_events() const { return counts_timed_events_; }
    bool lists_branches() const { return lists_branches_; }
    bool has_room_for_a_branch() const { return branch_count_ < branch_room_; }
    void add_branch(const model::Branch& branch) { branches_[branch_count_++] = branch; }

    /// Adds all of an instruction's events, or returns false and adds none.
    bool try_add(model::EventSet events, const Cost& cost, const model::EventAmounts* amounts)
    {
        const auto amount = [&](model::Event event) {
            return model::amount_of(event, cost.micro_ops, cost.fused_pairs, amounts);
        };
        events = events & counted_;
        bool fits = true;
        events.for_each([&](model::Event event) {
            fits &= counts_[event] + amount(event) <= allowance_[event];
        });
        if (fits) {
            events.for_each([&](model::Event event) { counts_[event] += amount(event); });
        }
        return fits;
    }

    u64& count(model::Event event) { return counts_[event]; }

    /// Takes back the static events of instructions that translated code counted but did not run.
    void subtract(const StaticCounts& counts)
    {
        for (std::size_t n = 0; n < counts.size(); ++n) {
            counts_[static_events[n]] -= counts[n];
        }
    }

    /// The result is valid until the next `clear`.
    model::Tally tally(Cycles cycle, LinearAddress next_address, Ring ring, u64 instructions) const
    {
        model::Tally tally{cycle, next_address, ring, counts_, {branches_.data(), branch_count_}};
        tally.counts[model::Event::instructions] = instructions;
        (counted_in_line - counted_).for_each([&](model::Event event) { tally.counts[event] = 0; });
        return tally;
    }

private:
    friend class TallyCode;

    model::EventSet counted_;
    model::EventCounts counts_;
    model::EventCounts allowance_;
    bool counts_timed_events_ = false;
    bool lists_branches_ = false;
    std::size_t branch_room_ = 0;
    std::size_t branch_count_ = 0;
    std::array<model::Branch, 512> branches_{};
};

// Translated code looks at single instructions only for their accesses and branches.
static_assert(
    [] {
        model::EventSet events;
        for (std::size_t n = 0; n < model::event_count; ++n) {
            events |= {static_cast<model::Event>(n)};
        }
        const model::EventSet dynamic_events = events - static_event_set - accounted_events -
                                               model::EventSet{model::Event::instructions};
        return (event_mask_of(dynamic_events) & Effects::executed) == 0;
    }(),
    "a new event must be one of static_events or accounted_events, or belong to a group in "
    "event_masks.hpp");

}  // namespace tracesim::x86
