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

    /// Where the next instruction's retire time goes. Those of the window lie before it.
    using Cursor = Ticks*;

    /// `effects` is read, and added to, for each instruction.
    Pipeline(const TimingConfig& config, Effects& effects)
        : effects_(effects), window_(config.window),
          refill_(config.mispredict_penalty * ticks_per_cycle), predictor_(config),
          memory_(config, effects)
    {
    }

    Pipeline(const Pipeline&) = delete;

    /// `effects` are the instruction's bits so far, and `next` is the address of what runs next.
    /// translate/timing_code.cpp writes the same sums as host code.
    [[gnu::always_inline]] void retire(const Instruction& instruction, u32 effects,
                                       const LinearAddress& next)
    {
        const Cost& cost = instruction.cost;
        Ticks issue = next_issue_;
        if ((effects & Effects::new_line) != 0) {
            issue += memory_.fetch(instruction.line);
        }
        const Ticks inputs = std::max(ready_[cost.inputs[0]], ready_[cost.inputs[1]]);
        Ticks done = 0;
        if ((effects & needs_window) == 0) {
            next_issue_ = issue + cost.slots;
            done = produce(cost, std::max(issue, inputs));
        } else {
            issue = std::max(issue, *(cursor_ - window_));
            next_issue_ = issue + cost.slots;
            done = execute(cost, effects, issue, std::max(issue, inputs));
            if ((effects & Effects::branched) != 0) {
                const bool taken = (effects & Effects::not_taken) == 0;
                next_issue_ = issue_after_branch(predictor_.predict(instruction, taken, next),
                                                 taken, issue, next_issue_, done);
            }
        }
        advance(std::max(now_ + cost.slots, done));
    }

    /// Flat timing: one cycle an instruction, however many parts it has.
    void retire_flat(bool is_finished = true)
    {
        advance(now_ + (is_finished ? ticks_per_cycle : 0));
    }

    /// Translated code has moved the cursor this far, and with flat timing done nothing else.
    template <bool flat>
    void follow(Cursor cursor)
    {
        if (flat && cursor != cursor_) {
            now_ += (cursor - cursor_) * ticks_per_cycle;
            cursor[-1] = now_;
            if (cursor - cursor_ > 1) {
                cursor[-2] = now_ - ticks_per_cycle;
            }
        }
        cursor_ = cursor;
    }

    /// Where the cursor is after that many steps, or after as many as there is room for.
    const Ticks* cursor_after(u64 steps) const
    {
        return cursor_ + std::min<u64>(steps, &retired_at_.back() - cursor_);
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
    u64 steps() const { return steps_before_ + (cursor_ - retired_at_.data()); }

    /// The retire cycle of the last instruction, plus the stalls since.
    Cycles now() const { return cycle_of(now_); }

    /// The retire cycle of the one before it, provided that no stall came after that one.
    Cycles previous() const { return cycle_of(cursor_[-2]); }

    /// For comparing with `ticks()`, until the next stall.
    Ticks ticks_at(Cycles cycle) const
    {
        const u64 cycles = (std::max(cycle, origin_) - origin_).value;
        return std::min(cycles, ~Ticks{0} / ticks_per_cycle) * ticks_per_cycle;
    }

    Ticks ticks() const { return now_; }
    MemorySystem& memory() { return memory_; }

private:
    friend class TimingCode;

    /// Only these could make use of issuing too early, since retirement is in order anyway.
    static constexpr u32 needs_window =
        Effects::demanding | Effects::loaded | Effects::stored | Effects::branched;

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

    Ticks address_ready(const Cost& cost) const
    {
        return std::max(ready_[cost.address_inputs[0]], ready_[cost.address_inputs[1]]);
    }

    /// Returns when the data is there.
    [[gnu::always_inline]] Ticks load(Ticks issue, Ticks address)
    {
        return memory_.load(std::max(address, take(load_ports_, issue, ticks_per_cycle / 2)));
    }

    /// Returns when it can retire.
    [[gnu::always_inline]] Ticks store(Ticks issue, Ticks operands)
    {
        return memory_.store(std::max(operands, take(store_port_, issue, ticks_per_cycle)));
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
            start = std::max(start, load(issue, address_ready(cost)));
        }
        if ((effects & Effects::stored) == 0) {
            return produce(cost, start);
        }
        const Ticks address = address_ready(cost);
        return store(issue, std::max(produce(cost, start), address));
    }

    /// `next_issue` is when it would be, were this no branch.
    [[gnu::always_inline]] Ticks issue_after_branch(bool foreseen, bool taken, Ticks issue,
                                                    Ticks next_issue, Ticks done)
    {
        if (!foreseen) {
            effects_.bits |= Effects::mispredicted;
            return done + refill_;
        }
        return taken ? std::max(next_issue, take(taken_branches_, issue, ticks_per_cycle))
                     : next_issue;
    }

    void advance(Ticks retire)
    {
        now_ = retire;
        *cursor_++ = retire;
        if (cursor_ == retired_at_.end()) [[unlikely]] {
            rewind();
        }
    }

    [[gnu::noinline]] void rewind()
    {
        const u64 kept = std::max<u64>(window_, 2);
        cursor_ = std::copy(cursor_ - kept, cursor_, retired_at_.begin());
        steps_before_ += retired_at_.size() - kept;
    }

    Cycles cycle_of(Ticks ticks) const { return origin_ + Cycles{ticks / ticks_per_cycle}; }

    Effects& effects_;
    u64 window_;
    Ticks refill_;
    Cycles origin_;  ///< Stalls add up here, so that a long sleep cannot overflow the ticks.
    u64 steps_before_ = 0 - largest_window;  ///< Before the first of `retired_at_`.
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
    std::array<Ticks, 2 * largest_window> retired_at_{};
    Cursor cursor_ = &retired_at_[largest_window];
};

}  // namespace tracesim::x86
