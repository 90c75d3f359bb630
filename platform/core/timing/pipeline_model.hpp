#pragma once

#include "platform/core/instruction/instruction.hpp"
#include "platform/core/timing/branch_predictor.hpp"
#include "platform/core/timing/front_end.hpp"
#include "platform/core/timing/memory_system.hpp"
#include "platform/core/timing/timer.hpp"

namespace tracesim::x86 {

/// The rules that give an instruction its retire time. The interpreter and translated code both
/// come from this one description; timer.hpp explains how to write in it. Neither it nor what it
/// calls may use floating point, since it can run under the guest's MXCSR.
///
/// Instructions issue in order, as fast as the front end, the width and the window allow. Each
/// starts when its inputs and its ports are ready. It is done at the start of a cycle, so it
/// retires with those behind it as one group. A mispredicted branch holds back what follows until
/// it has executed and the front end has refilled.
class PipelineModel {
public:
    /// Only an instruction with one of these effects waits for room in the window. Any other gains
    /// nothing by issuing too early, since retirement is in order.
    static constexpr u32 needs_window =
        Effects::needs_ports | Effects::loaded | Effects::stored | Effects::branched;

    /// The model reads each instruction's addresses from `effects`, and adds its misses and
    /// mispredictions there.
    PipelineModel(const TimingConfig& config, Effects& effects, const Mmu& mmu, Sharing sharing,
                  const Cycles& origin)
        : effects_(effects), window_(config.window),
          refill_(config.mispredict_penalty * ticks_per_cycle), slot_(config.ticks_per_slot()),
          load_interval_(interval_of(config.load_ports)),
          store_interval_(interval_of(config.store_ports)), load_buffer_(config.load_buffer),
          activity_(effects), front_end_(config, memory_), predictor_(config),
          memory_(config, effects, activity_, mmu, std::move(sharing), origin)
    {
    }

    /// Returns when the instruction is done. The front end must have delivered it. For a branch,
    /// `time_branch` must follow.
    template <class Timer>
    [[gnu::always_inline]] TimeOf<Timer>
    time_instruction(Timer& timer, const Instruction& instruction, u32 effects)
    {
        const Cost& cost = instruction.cost;
        const bool is_irregular = (effects & Effects::irregular) != 0;
        if ((effects & needs_window) != 0) {
            wait_for(timer.issue, timer.retired(window_));
        }
        if (is_irregular) {
            prepare(timer, instruction);
        }
        timer.note(&Milestones::issued, timer.issue);
        auto done = execute(timer, instruction, effects);
        timer.note(&Milestones::done, done);
        retire(timer, cost, done);
        if ((effects & Effects::branched) == 0) {
            timer.issue += cost.slots;
        }
        if (is_irregular && cost.ordering != Ordering::none) {
            hold_back(timer, cost);
        }
        return done;
    }

    /// Decides when the instruction after a branch can issue. It is a step of its own because
    /// translated code has it once for each direction.
    template <class Timer>
    [[gnu::always_inline]] void time_branch(Timer& timer, const Instruction& branch, bool taken,
                                            const TimeOf<Timer>& done)
    {
        using enum model::BranchKind;
        auto& issue = timer.issue;
        const Ticks slots = branch.cost.slots;
        const auto address = static_cast<u32>(branch.address.value);
        if (branch.branch == conditional && taken) {
            issue = call<&Self::resolve_direction<true>>(timer, issue, slots, address, done);
        } else if (branch.branch == conditional) {
            issue = call<&Self::resolve_direction<false>>(timer, issue, slots, address, done);
        } else if (branch.branch == near_return) {
            issue = call<&Self::resolve_return>(timer, issue, slots, timer.next_address(), done);
        } else if (branch.branch == direct_call) {
            issue = call<&Self::resolve_direct_call>(timer, issue, slots, branch.next_address());
        } else if (branch.branch == indirect_jump) {
            issue = call<&Self::resolve_jump>(timer, issue, slots, branch.address, done,
                                              timer.next_address());
        } else if (branch.branch == indirect_call) {
            issue = call<&Self::resolve_call>(timer, issue, &branch, timer.next_address(), done);
        } else {
            issue = call<&Self::follow_taken_branch>(timer, issue, slots);
        }
    }

    /// From now on, `loads_in_flight` works. Translations must be made anew.
    void track_loads() { tracks_loads_ = true; }

    /// Returns how many earlier loads had not retired when the last one issued.
    u8 loads_in_flight() const
    {
        u8 count = 0;
        while (count < load_buffer_ &&
               loads_retire_at_[static_cast<u8>(newest_load_ - count - 1)] > load_issue_) {
            ++count;
        }
        return count;
    }

    Activity& activity() { return activity_; }
    const Activity& activity() const { return activity_; }
    const MemorySystem& memory() const { return memory_; }
    FrontEnd& front_end() { return front_end_; }
    MemorySystem& memory() { return memory_; }
    BranchPredictor& predictor() { return predictor_; }
    const std::array<Ticks, dependency::count>& ready_times() const { return ready_; }

private:
    friend class HitCode;
    using Self = PipelineModel;

    // The stages.

    template <class Timer>
    [[gnu::always_inline]] void prepare(Timer& timer, const Instruction& instruction)
    {
        const Cost& cost = instruction.cost;
        if (cost.names_stack) {
            timer.unless_zero(stack_moved_at_, [](Timer& rare) {
                rare.issue = call<&Self::synchronise_stack>(rare, rare.issue);
            });
        }
        if (cost.moves_stack) {
            assign(stack_moved_at_, timer.issue);
        }
        if (cost.ordering == Ordering::locked) {
            assign(load_ports_, later_of(load_ports_, timer.retire));
        } else if (cost.ordering != Ordering::none) {
            wait_for(timer.issue, timer.retire);
        }
        if (cost.ordering == Ordering::serialising) {
            timer.issue = call<&Self::serialise>(timer, timer.issue, &instruction);
        }
    }

    /// Returns when the instruction can retire.
    template <class Timer>
    [[gnu::always_inline]] TimeOf<Timer> execute(Timer& timer, const Instruction& instruction,
                                                 u32 effects)
    {
        const Cost& cost = instruction.cost;
        auto time = (effects & Effects::loaded) != 0 ? start_load(timer, instruction) : timer.issue;
        wait_for(time, ready_[cost.inputs[0]]);
        wait_for(time, ready_[cost.inputs[1]]);
        if ((effects & Effects::needs_ports) != 0) {
            wait_for(time, ready_[cost.inputs[2]]);
            wait_for_ports(time, cost, timer.issue);
        }
        round_down(time);
        timer.note(&Milestones::started, time);
        time += cost.latency;
        if ((effects & Effects::stored) == 0) {
            write_back(cost, time);
            return time;
        }
        auto address = address_ready(timer, cost);  // An output may be one of its registers.
        if (cost.stores_on_load_port) {
            wait_for(address, reserve(load_ports_, timer.issue, load_interval_));
        }
        write_back(cost, time);
        return call<&Self::store>(timer, timer.issue, time, address, u32{cost.access_size});
    }

    template <class Timer>
    [[gnu::always_inline]] static void retire(Timer& timer, const Cost& cost,
                                              const TimeOf<Timer>& done)
    {
        timer.retire += cost.slots;
        wait_for(timer.retire, done);
        assign(timer.retired(0), timer.retire);
    }

    template <class Timer>
    [[gnu::always_inline]] void hold_back(Timer& timer, const Cost& cost)
    {
        if (cost.ordering == Ordering::locked) {
            assign(load_ports_, timer.retire);
        } else {
            wait_for(timer.issue, timer.retire);
        }
    }

    // Their parts.

    /// Returns when the instruction has the data of its load.
    template <class Timer>
    [[gnu::always_inline]] TimeOf<Timer> start_load(Timer& timer, const Instruction& instruction)
    {
        const Cost& cost = instruction.cost;
        auto address = address_ready(timer, cost);
        address += cost.address_delay;
        const auto site = static_cast<u8>(instruction.address.value);
        if (cost.is_hint) {
            return call<&Self::prefetch>(timer, timer.issue, address, site);
        }
        auto done = call<&Self::load>(timer, timer.issue, address, site, u32{cost.access_size});
        if (tracks_loads_) {
            return call<&Self::track_load>(timer, timer.issue, done, timer.retire);
        }
        return done;
    }

    template <class Timer>
    [[gnu::always_inline]] TimeOf<Timer> address_ready(Timer& timer, const Cost& cost)
    {
        auto time = timer.read(ready_[cost.address_inputs[0]]);
        wait_for(time, ready_[cost.address_inputs[1]]);
        return time;
    }

    /// Reserves a port that is next free at `port`, and returns when the micro-op gets it. A port
    /// limits only how many micro-ops start in a cycle, so one that waits does not block the next.
    template <class Time>
    [[gnu::always_inline]] static Time reserve(Ticks& port, const Time& issue, Ticks occupancy)
    {
        Time start = later_of(port, issue);
        assign(port, start + occupancy);
        return start;
    }

    template <class Time>
    [[gnu::always_inline]] void wait_for_ports(Time& time, const Cost& cost, const Time& issue)
    {
        wait_for(time, reserve(ports_[static_cast<u8>(cost.ports)], issue, cost.occupancy));
        if (const Ticks work = cost.shared_micro_ops * ticks_per_cycle; work != 0) {
            wait_for(time, reserve(shared_ports015_, issue, work / 3));
            if (cost.ports <= Ports::ports01) {
                wait_for(time, reserve(shared_ports01_, issue, work / 2));
            }
        }
    }

    [[gnu::always_inline]] void write_back(const Cost& cost, const auto& done)
    {
        assign(ready_[cost.outputs[0]], done);
        assign(ready_[cost.outputs[1]], done);
    }

    // The methods that the stages `call`.

    Ticks serialise(Ticks issue, const Instruction* instruction)
    {
        front_end_.serialise(issue + instruction->cost.latency, *instruction);
        return issue;
    }

    /// The stack engine inserts a micro-op that adds its offset to RSP.
    Ticks synchronise_stack(Ticks issue)
    {
        Ticks& stack_pointer = ready_[dependency::stack_pointer];
        stack_pointer =
            start_of_cycle(std::max(stack_pointer, issue)) + ticks_per_cycle + computed_mark;
        stack_moved_at_ = 0;
        return issue + slot_;
    }

    /// Returns when the data is there.
    [[gnu::always_inline]] Ticks load(Ticks issue, Ticks address, u8 site, u32 size)
    {
        const Ticks port = reserve(load_ports_, issue, load_interval_);
        return memory_.load(start_of_cycle(std::max(address, port)), size, site);
    }

    /// Returns `done`. `before` is when the instruction before the load retires.
    Ticks track_load(Ticks issue, Ticks done, Ticks before)
    {
        load_issue_ = issue;
        loads_retire_at_[++newest_load_] = std::max(done, before);
        return done;
    }

    /// A hint can retire once its request is under way.
    Ticks prefetch(Ticks issue, Ticks address, u8 site)
    {
        const Ticks port = track_load(issue, reserve(load_ports_, issue, load_interval_), 0);
        return memory_.prefetch(start_of_cycle(std::max(address, port)), site);
    }

    /// Returns when the store can retire.
    [[gnu::always_inline]] Ticks store(Ticks issue, Ticks data, Ticks address, u32 size)
    {
        const Ticks port = reserve(store_ports_, issue, store_interval_);
        return memory_.store(start_of_cycle(std::max(std::max(data, address), port)), size) +
               ticks_per_cycle;
    }

    /// Returns when the target of a correctly predicted taken branch can issue.
    [[gnu::always_inline]] Ticks follow_taken_branch(Ticks issue, Ticks slots)
    {
        return front_end_.follow_branch(
            std::max(issue + slots, reserve(taken_branches_, issue, ticks_per_cycle)));
    }

    Ticks leave_decoders(Ticks issue) { return front_end_.leave_decoders(issue); }

    // Each of the rest trains the predictor, and returns when the next instruction can issue.

    template <bool taken>
    [[gnu::always_inline]] Ticks resolve_direction(Ticks issue, Ticks slots, u32 address,
                                                   Ticks done)
    {
        const bool predicted = predictor_.predict_direction(address, taken);
        return issue_after_branch(predicted, taken, issue, slots, done);
    }

    Ticks resolve_return(Ticks issue, Ticks slots, LinearAddress target, Ticks done)
    {
        return issue_after_branch(predictor_.predict_return(target), true, issue, slots, done);
    }

    Ticks resolve_direct_call(Ticks issue, Ticks slots, LinearAddress return_address)
    {
        predictor_.push_return(return_address);
        return follow_taken_branch(issue, slots);
    }

    Ticks resolve_jump(Ticks issue, Ticks slots, LinearAddress address, Ticks done,
                       LinearAddress target)
    {
        const bool predicted = predictor_.predict_target(address, target);
        return issue_after_branch(predicted, true, issue, slots, done);
    }

    Ticks resolve_call(Ticks issue, const Instruction* branch, LinearAddress target, Ticks done)
    {
        predictor_.push_return(branch->next_address());
        return resolve_jump(issue, branch->cost.slots, branch->address, done, target);
    }

    [[gnu::always_inline]] Ticks issue_after_branch(bool predicted, bool taken, Ticks issue,
                                                    Ticks slots, Ticks done)
    {
        if (!predicted) [[unlikely]] {
            return recover(done);
        }
        return taken ? follow_taken_branch(issue, slots) : issue + slots;
    }

    /// It is not inlined, so that the common case needs no stack frame.
    [[gnu::noinline]] Ticks recover(Ticks done)
    {
        effects_.bits |= Effects::mispredicted;
        const Ticks issue = front_end_.follow_branch(start_of_cycle(done) + refill_);
        front_end_.empty_queues(issue);
        return issue;
    }

    /// When each register has its value. Translated code reaches the first member most cheaply.
    std::array<Ticks, dependency::count> ready_{};
    Effects& effects_;
    u64 window_;
    Ticks refill_;
    Ticks slot_;
    Ticks load_interval_;
    Ticks store_interval_;
    u64 load_buffer_;
    // When each resource is next free.
    Ticks shared_ports01_ = 0;
    Ticks shared_ports015_ = 0;
    Ticks load_ports_ = 0;
    Ticks store_ports_ = 0;
    Ticks taken_branches_ = 0;  ///< The front end follows one taken branch in a cycle.
    std::array<Ticks, static_cast<u8>(Ports::none) + 1> ports_{};
    Ticks stack_moved_at_ = 0;  ///< Zero while the stack engine holds no offset.
    Ticks load_issue_ = 0;      ///< Of the last load.
    bool tracks_loads_ = false;
    u8 newest_load_ = 0;
    std::array<Ticks, 256> loads_retire_at_{};
    Activity activity_;
    FrontEnd front_end_;
    BranchPredictor predictor_;
    MemorySystem memory_;
};

}  // namespace tracesim::x86
