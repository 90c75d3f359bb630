#pragma once

// The operations in which PipelineModel is written. Each of its rules is a template over a Timer.
// ComputingTimer, here, works the times out at once for the interpreter. EmittingTimer, in
// translate/timing_code.cpp, writes host code that will work them out.
//
// A rule may branch on anything that is fixed for one instruction: its Cost, the Effects bits that
// it was given, and the configuration. It cannot branch on a time. It can do this:
//
//     timer.issue                  When the instruction issues; afterwards, when the next one can.
//     timer.retire                 When the last instruction retired; afterwards, this one.
//     timer.retired(n)             The retire time of the nth instruction back, as a `place`.
//     timer.next_address()         A branch's target, as an argument for `call`.
//     auto time = timer.read(place);
//     auto copy = time;
//     time += ticks;               `ticks` is a constant, or the result of a `call`.
//     time + constant
//     round_down(time);            To the start of its cycle.
//     wait_for(time, other);       time = max(time, other), where `other` is a time or a place.
//     later_of(place, time)
//     assign(place, time);
//     call<&PipelineModel::method>(timer, arguments...)
//     timer.note(&Milestones::member, time);
//     timer.unless_zero(place, [](auto& timer) { ... });
//
// A `place` is a member of the model, and never a local variable. Whatever must branch on run-time
// state, as the caches and the predictor do, is an ordinary method that is reached by `call`. In
// emitted code, `call` and `unless_zero` clobber every time but `issue` and `retire`, and the
// translator throws if a rule uses a clobbered one.

#include "platform/core/instruction/cost.hpp"

#include <algorithm>

namespace tracesim::x86 {

/// The part of the pipeline's state that translated code keeps in host registers.
struct PipelineClock {
    Ticks next_issue = 0;
    Ticks last_retire = 0;
    Ticks* cursor = nullptr;  ///< Where the next retire time goes, behind the earlier ones.
};

/// When an instruction passed each stage. Only the Accountant has them kept.
struct Milestones {
    Ticks awaited = 0;    ///< The instruction before it had issued.
    Ticks delivered = 0;  ///< The front end had it.
    Ticks issued = 0;
    Ticks started = 0;  ///< Its operation had its inputs and its port.
    Ticks done = 0;
    Ticks next = 0;  ///< The instruction after it could issue.
};

template <class Timer>
using TimeOf = decltype(Timer::issue);

template <class Model, bool keeps_notes>
struct ComputingTimer {
    Model& model;
    Ticks issue;
    Ticks& retire;
    Ticks* const& cursor;
    const LinearAddress& next;
    Milestones& milestones;

    Ticks& retired(u64 back) const { return *(cursor - back); }
    LinearAddress next_address() const { return next; }
    static Ticks read(Ticks& place) { return place; }

    void note(Ticks Milestones::*milestone, Ticks time)
    {
        if constexpr (keeps_notes) {
            milestones.*milestone = time;
        }
    }

    [[gnu::always_inline]] void unless_zero(const u64& place, auto rare_rule)
    {
        if (place != 0) {
            rare_rule(*this);
        }
    }
};

inline void round_down(Ticks& time)
{
    time = start_of_cycle(time);
}

inline void wait_for(Ticks& time, Ticks other)
{
    time = std::max(time, other);
}

inline Ticks later_of(Ticks place, Ticks time)
{
    return std::max(place, time);
}

inline void assign(Ticks& place, Ticks time)
{
    place = time;
}

template <auto method, class Model, bool keeps_notes>
[[gnu::always_inline]] inline Ticks call(ComputingTimer<Model, keeps_notes>& timer,
                                         auto... arguments)
{
    return (timer.model.*method)(arguments...);
}

}  // namespace tracesim::x86
