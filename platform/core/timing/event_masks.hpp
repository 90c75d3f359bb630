#pragma once

#include "model/retirement.hpp"
#include "platform/core/state/effects.hpp"

namespace tracesim::x86 {

/// Returns all the events that branches can raise.
constexpr model::EventSet events_of_branches(bool mispredicted)
{
    model::EventSet events;
    for (u8 kind = 0; kind <= static_cast<u8>(model::BranchKind::interrupt); ++kind) {
        for (const bool taken : {false, true}) {
            events |=
                model::branch_events(static_cast<model::BranchKind>(kind), taken, mispredicted);
        }
    }
    return events;
}

inline constexpr model::EventSet branch_events = events_of_branches(false);
inline constexpr model::EventSet mispredict_events = events_of_branches(true) - branch_events;
/// Any load may have these, and model::load_events gives them.
inline constexpr model::EventSet timed_load_events{
    model::Event::load_l1_hits, model::Event::slow_loads, model::Event::load_fill_buffer_hits,
    model::Event::locked_loads};
/// These come with Effects::has_activity.
inline constexpr model::EventSet miss_events =
    model::EventSet::range(model::Event::load_l2_hits, model::Event::store_tlb_misses) |
    model::EventSet::range(model::Event::split_loads, model::Event::code_walks) |
    model::EventSet{model::Event::blocked_loads};
/// These need the Accountant, and so the interpreter, except for `lost_slot_events`.
inline constexpr model::EventSet accounted_events =
    model::EventSet::range(model::Event::x87_operations, model::Event::memory_bound_slots);
/// These make up the first level of top-down. Translated code can sum the waits behind them.
inline constexpr model::EventSet lost_slot_events =
    model::EventSet::range(model::Event::wrong_path_slots, model::Event::back_end_slots) |
    model::EventSet{model::Event::recovery_cycles};

/// Returns the Effects bits that the timing model may add to these.
constexpr u32 timed_effects_of(u32 effects)
{
    constexpr u32 of_accesses = Effects::loaded | Effects::stored | Effects::new_window;
    return ((effects & of_accesses) != 0 ? u32{Effects::has_activity} : 0) |
           ((effects & Effects::branched) != 0 ? u32{Effects::mispredicted} : 0);
}

/// Returns a mask of Effects bits. Every instruction that raises one of these events has at least
/// one of the bits.
constexpr u32 event_mask_of(model::EventSet events)
{
    using model::Event;
    u32 mask = 0;
    const auto map = [&](model::EventSet group, Effects::Bit bit) {
        mask |= (events & group).empty() ? 0 : u32{bit};
        events = events - group;
    };
    map(branch_events, Effects::branched);
    map(mispredict_events, Effects::mispredicted);
    map(timed_load_events | model::EventSet{Event::loads}, Effects::loaded);
    map({Event::stores}, Effects::stored);
    map(miss_events, Effects::has_activity);
    map(events - model::EventSet{Event::never, Event::hardware_interrupts}, Effects::executed);
    return mask;
}

}  // namespace tracesim::x86
