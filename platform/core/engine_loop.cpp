// The engine's inner loop: the interpreter, and the ways into and out of translated code.

#include "platform/core/engine.hpp"

namespace tracesim::x86 {

/// Runs up to and including the first instruction that is not within the bounds, and returns it.
template <bool flat, bool watched>
const Instruction& Engine::execute()
{
    const bool translates = translates_ && !step_by_step_;
    const Instruction* instruction = rest_of_block();
    for (;;) {
        while (instruction == nullptr) {
            Block& block = blocks_.find(cpu_.registers.rip);
            if (!translates || (watched && !can_translate_watched()) ||
                !translations_.is_ready(block, helpers<flat>)) {
                instruction = block.first;
            } else if (const TranslatedRun& run = run_translated<flat>(block); run.has_ended) {
                return *run.instruction;
            } else {
                instruction = run.instruction;
            }
        }
        call_handler(*instruction);
        time<flat, watched>(*instruction);
        if (pipeline_.steps() == bounds_.last_step || !is_within_bounds(*instruction, {}))
            [[unlikely]] {
            return *instruction;
        }
        instruction = cpu_.effects.has(Effects::ends_block) ? nullptr : instruction + 1;
    }
}

// Translated code sums waits for many instructions at once. That can only go unnoticed while the
// units have nothing due that one run of it could reach.
bool Engine::can_translate_watched()
{
    constexpr u64 out_of_reach = Pipeline::places << 23;  // No step takes 2^23 cycles.
    if (baseline_) {
        return stream_ == nullptr && !timing_.flat && baseline_->suits_translation() &&
               !pipeline_.accountant().is_working();
    }
    return stream_ == nullptr &&
           pipeline_.accountant().can_leave_to_translation(pipeline_.clock().next_issue) &&
           bounds_.deadline > now() + Cycles{out_of_reach} &&
           tally_.room_for(lost_slot_events) > out_of_reach * timing_.width;
}

template <bool flat>
void Engine::catch_up(Pipeline::Cursor cursor)
{
    pipeline_.set_cursor<flat>(cursor);
    if (baseline_) {
        translations_.unload_guest_mxcsr();
        baseline_->catch_up(pipeline_.place());
    }
}

/// Adds the events of the waits that translated code has summed to the tally. An instruction that
/// has been timed and ends the run takes them itself, since there may be no tally before it.
void Engine::settle_waits(bool on_last_instruction)
{
    const auto add = [&](model::Event event, u64 amount) {
        if (on_last_instruction) {
            pipeline_.model().activity().add(event, amount);
        } else {
            tally_.count(event) += amount;
        }
    };
    pipeline_.accountant().settle_waits(pipeline_.clock().next_issue, add);
}

// Resuming the same block avoids decoding a new one wherever the loop happened to stop.
const Instruction* Engine::rest_of_block()
{
    const Instruction* const rest = std::exchange(resume_at_, nullptr);
    const bool can_resume = rest != nullptr && resume_version_ == blocks_.version() &&
                            rest->address == cpu_.registers.rip;
    return can_resume ? rest : nullptr;
}

[[gnu::always_inline]] inline void Engine::call_handler(const Instruction& instruction)
{
    LinearAddress& rip = cpu_.registers.rip;
    cpu_.effects.bits = instruction.effects;
    current_address_ = instruction.address;
    rip = instruction.next_address();
    try {
        instruction.execute(cpu_, instruction);
    } catch (Fault& fault) {
        rip = instruction.address;
        if (!is_canonical(fault.address) && instruction.segment == ss) {
            fault.vector = Vector::stack_fault;
        }
        throw;
    } catch (...) {
        rip = instruction.address;
        throw;
    }
}

template <bool flat, bool watched>
[[gnu::always_inline]] inline void Engine::time(const Instruction& instruction)
{
    const Effects& effects = cpu_.effects;
    const LinearAddress& rip = cpu_.registers.rip;
    if constexpr (watched) {
        if (baseline_) {
            baseline_->retire(instruction, effects, rip);
        }
        if (stream_ != nullptr) {
            stream_->executed(instruction, cpu_);
        }
    }
    if constexpr (flat) {
        pipeline_.retire_flat(!effects.has(Effects::unfinished));
    } else {
        pipeline_.retire<watched>(instruction, effects.bits, rip);
    }
}

/// An instruction that is within the bounds is added to the tally. The caller checks the step
/// limit.
[[gnu::always_inline]] inline bool Engine::is_within_bounds(const Instruction& instruction,
                                                            model::EventSet already_counted)
{
    return pipeline_.ticks() < bounds_.ticks &&
           (!cpu_.effects.has(bounds_.effects) || add_to_tally(instruction, already_counted));
}

[[gnu::always_inline]] inline bool Engine::add_to_tally(const Instruction& instruction,
                                                        model::EventSet already_counted)
{
    const Effects& effects = cpu_.effects;
    const bool listed = effects.has(Effects::branched) && tally_.lists_branches();
    if (effects.has(Effects::attention) || (listed && !tally_.has_room_for_a_branch())) {
        return false;
    }
    if (tally_.counts_events()) {
        const bool asks_model = tally_.counts_timed_events() && !timing_.flat;
        model::EventSet events =
            x86::events_of(instruction, effects, asks_model ? &pipeline_.model() : nullptr);
        if (slow_load_latency_ != never && events.contains(model::Event::loads) &&
            pipeline_.memory().last_load().is_load_slower_than(slow_load_latency_)) {
            events |= {model::Event::slow_loads};
        }
        if (!tally_.try_add(events - already_counted, instruction.cost,
                            pipeline_.model().activity().amounts())) {
            return false;
        }
    }
    if (listed) {
        tally_.add_branch(branch_of(instruction));
    }
    unfinished_parts_ += effects.has(Effects::unfinished) ? 1 : 0;
    return true;
}

/// Translated code counts a block's static events as it enters the block. If it stops short of the
/// end, this takes back those of `first` and of the instructions after it.
void Engine::uncount_rest_of_block(const Instruction* first)
{
    if (std::exchange(is_block_counted_, false) && first != nullptr) {
        tally_.subtract(static_counts_from(first));
    }
}

model::EventSet Engine::events_of(const Instruction& instruction)
{
    return x86::events_of(instruction, cpu_.effects, timing_.flat ? nullptr : &pipeline_.model());
}

model::Branch Engine::branch_of(const Instruction& instruction) const
{
    return {.cycle = now(),
            .instruction = instructions_retired() - 1,
            .from = instruction.address,
            .to = cpu_.registers.rip,
            .length = instruction.length,
            .kind = instruction.branch,
            .taken = !cpu_.effects.has(Effects::not_taken),
            .mispredicted = cpu_.effects.has(Effects::mispredicted),
            .target_ring = traced_ring()};
}

template <bool flat>
const TranslatedRun& Engine::run_translated(const Block& block)
{
    // The last step is left to the interpreter. With flat timing, a time limit is a step limit.
    u64 steps = std::min(bounds_.last_step - pipeline_.steps() - 1, tally_.room_for(branch_events));
    if constexpr (flat) {
        const Ticks left = bounds_.ticks - std::min(bounds_.ticks, pipeline_.ticks() + 1);
        steps = std::min(steps, left / ticks_per_cycle);
    }
    translations_.number_from(instructions_retired(), traced_ring());
    is_block_counted_ = translations_.counts_static_events();
    const TranslatedRun& run = translations_.run(block, steps, bounds_.ticks);
    const bool has_timed_last = run.has_ended && !thrown_;
    translations_.take_back(has_timed_last ? run.instruction + 1 : run.instruction);
    uncount_rest_of_block(run.instruction);
    settle_waits(has_timed_last);
    if (!run.has_ended) {
        catch_up<flat>(run.cursor);
    } else if (thrown_) {
        std::rethrow_exception(std::exchange(thrown_, nullptr));
    }
    return run;
}

template <bool flat>
[[gnu::noinline]] Progress Engine::retire_for_translation(const Instruction& instruction)
{
    translations_.take_back(&instruction);
    time<flat, true>(instruction);
    if (!is_within_bounds(instruction, static_event_set)) {
        return Progress::ended;
    }
    translations_.number_from(instructions_retired(), traced_ring());
    return Progress::retired;
}

template <bool flat>
Helpers Engine::helpers()
{
    // No exception can pass through translated code, so `run_translated` throws it again.
    const auto interpret = [](Environment& self, const Instruction& instruction,
                              Pipeline::Cursor cursor, u32 expected) noexcept {
        auto& engine = static_cast<Engine&>(self);
        engine.translations_.unload_guest_mxcsr();
        engine.catch_up<flat>(cursor);
        engine.helper_instruction_ = &instruction;
        engine.settle_waits(false);
        try {
            engine.call_handler(instruction);
        } catch (...) {
            engine.thrown_ = std::current_exception();
            return Progress::ended;
        }
        return engine.cpu_.effects.bits == expected
                   ? Progress::executed
                   : engine.retire_for_translation<flat>(instruction);
    };
    const auto check = [](Environment& self, const Instruction& instruction,
                          Pipeline::Cursor cursor) noexcept {
        auto& engine = static_cast<Engine&>(self);
        engine.catch_up<flat>(cursor);
        engine.current_address_ = instruction.address;
        if (engine.cpu_.effects.has(Effects::branched)) {
            engine.pipeline_.account_aftermath_of(instruction);
        } else {
            engine.cpu_.registers.rip = instruction.next_address();
        }
        return engine.is_within_bounds(instruction, static_event_set) ? Progress::retired
                                                                      : Progress::ended;
    };
    return {interpret, check};
}

template const Instruction& Engine::execute<false, false>();
template const Instruction& Engine::execute<false, true>();
template const Instruction& Engine::execute<true, false>();
template const Instruction& Engine::execute<true, true>();

}  // namespace tracesim::x86
