#include "platform/core/timing/accountant.hpp"

#include "platform/core/timing/event_masks.hpp"

namespace tracesim::x86 {

using model::Event;

namespace {

constexpr model::EventSet execution_events =
    model::EventSet::range(Event::cycles_executing_0, Event::memory_bound_slots);

u64 whole_cycles_between(Ticks from, Ticks until)
{
    const u64 first = (from + ticks_per_cycle - 1) / ticks_per_cycle;
    return std::max(until / ticks_per_cycle, first) - first;
}

}  // namespace

Accountant::Accountant(const TimingConfig& config, const Effects& effects, PipelineModel& model)
    : config_(config), effects_(effects), model_(model), activity_(model.activity())
{
}

void Accountant::count(model::EventSet events, Ticks issue)
{
    const bool works = !(events & accounted_events).empty() && !config_.flat;
    const bool did_all = is_working_ && !counts_only_lost_slots_;
    counts_only_lost_slots_ = (events & (accounted_events - lost_slot_events)).empty();
    if (!std::exchange(is_working_, works) && works) {
        accounted_until_ = issue;
    }
    if (!did_all && !counts_only_lost_slots_) {
        gap_ = 0;
        model_.front_end().take_path();
    }
    const bool follows = works && !(events & execution_events).empty();
    if (!std::exchange(follows_execution_, follows) && follows) {
        history_.restart(issue / ticks_per_cycle);
    }
}

void Accountant::account(const Instruction& instruction, const Milestones& times)
{
    if (!counts_only_lost_slots_) {
        account_delivery(instruction);
        account_work(instruction.cost);
    }
    if (follows_execution_) {
        account_execution(instruction, times);
    }
    account_slots(instruction, times);
}

void Accountant::account_delivery(const Instruction& instruction)
{
    constexpr u64 full_group = 4;
    const Decoders::Path path = model_.front_end().take_path();
    const u64 micro_ops = instruction.cost.decoding.micro_ops;
    const Event origin = micro_ops > Decoders::most_micro_ops ? Event::microcode_micro_ops
                         : path.was_decoded                   ? Event::decoded_micro_ops
                                                              : Event::cached_micro_ops;
    activity_.add(origin, micro_ops);
    if (origin == Event::decoded_micro_ops && path.had_first_decoder) {
        activity_.add(Event::first_decoder_micro_ops, micro_ops);
        activity_.add(Event::first_decoder_cycles);
    }
    activity_.add(Event::micro_op_cache_misses, path.missed_cache ? 1 : 0);
    activity_.add(Event::predecoder_stall_cycles, path.predecoder_stall / ticks_per_cycle);

    // In a cycle the cache delivers from one window, up to a taken branch.
    const bool has_left_window =
        std::exchange(group_window_, instruction.window()) != instruction.window();
    if (path.was_decoded ? path.had_first_decoder
                         : has_left_window || group_ + micro_ops > config_.micro_op_cache_width) {
        group_ = 0;
    }
    if (group_ < full_group && group_ + micro_ops >= full_group &&
        origin != Event::microcode_micro_ops) {
        activity_.add(path.was_decoded ? Event::full_decoded_cycles : Event::full_cached_cycles);
    }
    const bool is_taken = effects_.has(Effects::branched) && !effects_.has(Effects::not_taken);
    group_ = is_taken ? 0 : group_ + micro_ops;
}

void Accountant::account_work(const Cost& cost)
{
    activity_.add(Event::multiplications, cost.multiplies ? 1 : 0);
    activity_.add(Event::divisions, cost.ports == Ports::divide ? 1 : 0);
    activity_.add(Event::macro_fusions, cost.fuses ? 1 : 0);
    if (const u64 slots = cost.micro_ops - cost.fused_pairs; slots > 1) {
        activity_.add(Event::heavy_slots, slots);
    }
    if (cost.float_work != FloatWork::none) {
        activity_.add(Event::x87_operations + (static_cast<std::size_t>(cost.float_work) - 1),
                      cost.does_float_work_twice ? 2 : 1);
    }
}

// Each span of the issue clock, up to where the next instruction could issue, goes to one cause.
void Accountant::account_slots(const Instruction& instruction, const Milestones& times)
{
    leave_to_back_end(accounted_until_, times.awaited);  // The pipeline has been drained.
    leave_undelivered(times.awaited, times.delivered);
    if (const u64 gap = std::exchange(gap_, 0); gap != 0) {
        activity_.add(
            std::min(Event::front_end_gap_1 + (std::bit_width(gap) - 1), Event::front_end_gap_512));
    }
    leave_to_back_end(times.delivered, times.issued);
    activity_.add(Event::back_end_slots, back_end_.add(rounding_of(instruction.cost)));
    account_aftermath(instruction, times);
}

void Accountant::account_aftermath(const Instruction& instruction, const Milestones& times)
{
    const Cost& cost = instruction.cost;
    const Ticks past = times.issued + cost.slots;
    if (effects_.has(Effects::mispredicted)) {
        // The wrong path issues until the branch executes, or until it has filled the window.
        const Ticks resolved = std::max(start_of_cycle(times.done), past);
        const u64 wrong =
            std::min((resolved - past) * config_.width / ticks_per_cycle, config_.window);
        const u64 recovery =
            std::min(config_.recovery_cycles, whole_cycles_between(resolved, times.next));
        activity_.add(Event::wrong_path_slots, wrong);
        activity_.add(Event::recovery_cycles, recovery);
        activity_.add(Event::recovery_slots, recovery * config_.width);
        activity_.add(Event::issue_stall_cycles, recovery);
        leave_to_back_end(past + wrong * ticks_per_cycle / config_.width, resolved);
        leave_undelivered(resolved + recovery * ticks_per_cycle, times.next);
    } else if (cost.ordering == Ordering::none) {
        leave_undelivered(past, times.next);  // Only one taken branch is followed in a cycle.
    } else {
        leave_to_back_end(past, times.next);
    }
    accounted_until_ = times.next;
    judge_cycles(times.next, false);
}

void Accountant::leave_undelivered(Ticks from, Ticks until)
{
    if (from < until) {
        const u64 cycles = whole_cycles_between(from, until);
        activity_.add(Event::undelivered_slots, undelivered_.add((until - from) * config_.width));
        activity_.add(Event::undelivered_cycles, cycles);
        activity_.add(Event::issue_stall_cycles, cycles);
        gap_ += cycles;
    }
}

void Accountant::leave_to_back_end(Ticks from, Ticks until)
{
    if (from < until) {
        const u64 cycles = whole_cycles_between(from, until);
        activity_.add(Event::back_end_slots, back_end_.add((until - from) * config_.width));
        activity_.add(Event::resource_stall_cycles, cycles);
        activity_.add(Event::issue_stall_cycles, cycles);
        judge_cycles(from + ticks_per_cycle - 1, false);
        judge_cycles(until, true);
    }
}

void Accountant::judge_cycles(Ticks until, bool is_back_end_bound)
{
    if (follows_execution_) {
        const u64 stalls = history_.judge_until(until / ticks_per_cycle, activity_);
        activity_.add(Event::memory_bound_slots, is_back_end_bound ? stalls * config_.width : 0);
    }
}

void Accountant::account_execution(const Instruction& instruction, const Milestones& times)
{
    using enum ExecutionHistory::Wait;
    using model::DataSource;
    const Cost& cost = instruction.cost;
    const auto execute = [&](Ticks time, u64 micro_ops) {
        history_.execute(time / ticks_per_cycle, micro_ops);
        activity_.add(Event::executed_micro_ops, micro_ops);
    };
    const u64 load_micro_ops = effects_.has(Effects::loaded) ? 1 : 0;
    const u64 store_micro_ops = effects_.has(Effects::stored) ? 2 : 0;
    if (load_micro_ops != 0) {
        const model::DataAccess access = model_.memory().last_load();
        const u64 start = model_.memory().load_start() / ticks_per_cycle;
        const u64 end = cost.is_hint ? start : start + access.latency.value;
        execute(model_.memory().load_start(), load_micro_ops);
        history_.wait(load, start, end);
        history_.wait(l1_miss, start, access.source > DataSource::l1 ? end : start);
        history_.wait(l2_miss, start, access.source > DataSource::l2 ? end : start);
        history_.wait(l3_miss, start, access.source > DataSource::l3 ? end : start);
    }
    if (cost.ports != Ports::none) {
        const u64 accesses = load_micro_ops + store_micro_ops;
        execute(times.started, std::max<u64>(cost.micro_ops, accesses) - accesses);
    }
    if (store_micro_ops != 0) {
        const Ticks has_data = times.started + cost.latency;
        const Ticks leaves = times.done - ticks_per_cycle;
        execute(leaves, store_micro_ops);
        if (model_.memory().last_store().source != DataSource::l1) {
            history_.wait(store, has_data / ticks_per_cycle, leaves / ticks_per_cycle);
        }
    }
    if (cost.ports != Ports::none || load_micro_ops + store_micro_ops != 0) {
        history_.wait(scheduler, times.issued / ticks_per_cycle,
                      times.started / ticks_per_cycle + 1);
    }
}

}  // namespace tracesim::x86
