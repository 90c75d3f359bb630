#pragma once

#include "platform/core/decode/instruction.hpp"
#include "platform/core/state/effects.hpp"
#include "platform/core/timing/branch_predictor.hpp"
#include "platform/core/timing/memory_system.hpp"

namespace tracesim::x86 {

/// Gives each executed instruction its retire time, from the retired stream alone.
///
/// Instructions issue in order, as fast as the width and the window allow. Each starts when its
/// inputs and its ports are ready, and retires in order once it is done. A mispredicted branch
/// holds back what follows until it has executed and the front end has refilled.
class Pipeline {
public:
    static constexpr u64 largest_window = 1024;

    /// `effects` is read, and added to, for each instruction.
    Pipeline(const TimingConfig& config, Effects& effects)
        : effects_(effects), window_(config.window),
          refill_(config.mispredict_penalty * ticks_per_cycle), predictor_(config),
          memory_(config, effects)
    {
    }

    /// `effects` are the instruction's bits so far, and `next` is the address of what runs next.
    [[gnu::always_inline]] void retire(const Instruction& instruction, u32 effects,
                                       const LinearAddress& next)
    {
        const Cost& cost = instruction.cost;
        Ticks issue = next_issue_;
        if ((effects & Effects::new_line) != 0) {
            issue += memory_.fetch(instruction.line);
        }
        // Only these could make use of issuing too early, since retirement is in order anyway.
        constexpr u32 needs_window =
            Effects::demanding | Effects::loaded | Effects::stored | Effects::branched;
        const Ticks inputs = std::max(ready_[cost.inputs[0]], ready_[cost.inputs[1]]);
        Ticks done = 0;
        if ((effects & needs_window) == 0) {
            next_issue_ = issue + cost.slots;
            done = produce(cost, std::max(issue, inputs));
        } else {
            issue = std::max(issue, retired_at_[(steps_ - window_) % largest_window]);
            next_issue_ = issue + cost.slots;
            done = execute(cost, effects, issue, std::max(issue, inputs));
            if ((effects & Effects::branched) != 0) {
                resolve(instruction, (effects & Effects::not_taken) == 0, next, issue, done);
            }
        }
        advance(std::max(now_ + cost.slots, done));
    }

    /// Flat timing: one cycle an instruction, however many parts it has.
    void retire_flat(bool is_finished = true)
    {
        advance(now_ + (is_finished ? ticks_per_cycle : 0));
    }

    /// Empties the pipeline, and then lets that much time pass.
    void stall(Cycles cycles)
    {
        next_issue_ = now_;
        origin_ += cycles;
    }

    /// CLFLUSH: the line leaves every cache.
    void flush(PhysicalAddress address) { memory_.flush(address); }

    /// IBPB: nothing that was learnt predicts a later branch.
    void forget_branches() { predictor_.forget(); }

    /// How many times something has retired.
    u64 steps() const { return steps_; }

    /// The retire cycle of the last instruction, plus the stalls since.
    Cycles now() const { return cycle_of(now_); }

    /// The retire cycle of the one before it, provided that no stall came after that one.
    Cycles previous() const { return cycle_of(retired_at_[(steps_ - 2) % largest_window]); }

    /// For comparing with `ticks()`, until the next stall.
    Ticks ticks_at(Cycles cycle) const
    {
        const u64 cycles = (std::max(cycle, origin_) - origin_).value;
        return std::min(cycles, ~Ticks{0} / ticks_per_cycle) * ticks_per_cycle;
    }

    Ticks ticks() const { return now_; }
    MemorySystem& memory() { return memory_; }

private:
    /// Ports limit only how many start per cycle, so one that waits does not hold up the next.
    static Ticks take(Ticks& free, Ticks issue, Ticks occupancy)
    {
        const Ticks start = std::max(free, issue);
        free = start + occupancy;
        return start;
    }

    Ticks take_shared_ports(const Cost& cost, Ticks issue)
    {
        const Ticks work = cost.shared_micro_ops * ticks_per_cycle;
        const Ticks start = take(shared_ports015_, issue, work / 3);
        return cost.ports > Ports::ports01
                   ? start
                   : std::max(start, take(shared_ports01_, issue, work / 2));
    }

    Ticks address_ready(const Cost& cost, Ticks earliest) const
    {
        return std::max({earliest, ready_[cost.address_inputs[0]], ready_[cost.address_inputs[1]]});
    }

    Ticks produce(const Cost& cost, Ticks start)
    {
        const Ticks done = start + cost.latency;
        ready_[cost.outputs[0]] = done;
        ready_[cost.outputs[1]] = done;
        return done;
    }

    /// Returns when the instruction can retire.
    [[gnu::always_inline]] Ticks execute(const Cost& cost, u32 effects, Ticks issue, Ticks start)
    {
        if ((effects & Effects::demanding) != 0) {
            const Ticks port = take(ports_[static_cast<u8>(cost.ports)], issue, cost.occupancy);
            start = std::max({start, port, ready_[cost.inputs[2]]});
            if (cost.shared_micro_ops != 0) {
                start = std::max(start, take_shared_ports(cost, issue));
            }
        }
        if ((effects & Effects::loaded) != 0) {
            const Ticks address =
                address_ready(cost, take(load_ports_, issue, ticks_per_cycle / 2));
            start = std::max(start, memory_.load(address));
        }
        if ((effects & Effects::stored) == 0) {
            return produce(cost, start);
        }
        const Ticks address = address_ready(cost, take(store_port_, issue, ticks_per_cycle));
        return memory_.store(std::max(produce(cost, start), address));
    }

    [[gnu::always_inline]] void resolve(const Instruction& branch, bool taken,
                                        const LinearAddress& next, Ticks issue, Ticks done)
    {
        if (!predictor_.predict(branch, taken, next)) {
            effects_.bits |= Effects::mispredicted;
            next_issue_ = done + refill_;
        } else if (taken) {
            next_issue_ = std::max(next_issue_, take(taken_branches_, issue, ticks_per_cycle));
        }
    }

    void advance(Ticks retire)
    {
        now_ = retire;
        retired_at_[steps_++ % largest_window] = retire;
    }

    Cycles cycle_of(Ticks ticks) const { return origin_ + Cycles{ticks / ticks_per_cycle}; }

    Effects& effects_;
    u64 window_;
    Ticks refill_;
    Cycles origin_;  ///< Stalls add up here, so that a long sleep cannot overflow the ticks.
    u64 steps_ = 0;
    Ticks now_ = 0;
    Ticks next_issue_ = 0;
    Ticks shared_ports01_ = 0;
    Ticks shared_ports015_ = 0;
    Ticks load_ports_ = 0;
    Ticks store_port_ = 0;
    Ticks taken_branches_ = 0;  ///< The front end follows one a cycle.
    std::array<Ticks, static_cast<u8>(Ports::none) + 1> ports_{};
    std::array<Ticks, dependency::count> ready_{};
    BranchPredictor predictor_;
    MemorySystem memory_;
    std::array<Ticks, largest_window> retired_at_{};
};

}  // namespace tracesim::x86
